/* The files that recorded processes have loaded, each with the plan of its probes. */
#pragma once

#include "collector/probes/provider.h"

struct probe_file {
    struct probe_object object; /* has no symbols if the file cannot be read */
    char *path;
    uint64_t device, inode, modified_ns;
    uint32_t generation; /* of the plan */
    struct probe_layout layout;
    const struct probe_rows *rows;

    /* The last image, since its pieces are asked for one by one. */
    struct probe_request emitted_for;
    struct buffer image;
};

struct probe_files {
    struct recording *recording;
    uint32_t generation; /* of the probes that are wanted */
    ARRAY(struct probe_file *) all;
    string_array warnings; /* each text once */
};

void probe_files_deinit(struct probe_files *files);

/* The file that `pid` has mapped at `address`, with its current plan; NULL if it cannot be read.
 * `path` is used if the process does not let us see its mappings. */
struct probe_file *probe_files_find(struct probe_files *files, pid_t pid, uint64_t address,
                                    const char *path);

void probe_files_plan_process(struct probe_files *files, pid_t pid);

/* `layout.size` bytes, valid until the next call; NULL if the request's memory does not suit. */
const char *probe_file_image(struct probe_file *file, const struct probe_request *request);
