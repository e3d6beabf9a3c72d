/* Runs each line of its input as a statement, with the system's stripped libsqlite3. */
#include <stdio.h>
#include <string.h>

enum { SQLITE_ROW = 100 };

int sqlite3_open(const char *path, void **database);
int sqlite3_prepare_v2(void *database, const char *text, int size, void **statement,
                       const char **rest);
int sqlite3_step(void *statement);
int sqlite3_finalize(void *statement);

int main(void)
{
    void *database, *statement;
    char line[256];
    if (sqlite3_open(":memory:", &database))
        return 1;
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        if (sqlite3_prepare_v2(database, line, -1, &statement, NULL))
            return 1;
        while (sqlite3_step(statement) == SQLITE_ROW)
            continue;
        sqlite3_finalize(statement);
    }
    return 0;
}
