/* Findings drawn from a profile, each with its evidence and a remedy. */
#pragma once

#include "analyzer/reports/view.h"

struct advisor;

struct advice_rule {
    const char *name; /* for programs: "hot-division" */
    const char *title;
    const char *remedy;
    bool is_about_data; /* it casts doubt on the other findings, so it is listed first */
    struct error *(*apply)(struct advisor *advisor);
};

struct finding {
    const struct advice_rule *rule;
    struct code_frame place; /* in TOTAL_FUNCTION if it is about no one place */
    double share;            /* of the run that it concerns, from 0 to 1 */
    char *evidence;
    uint32_t process; /* these two if it is about one stretch of time; otherwise zero */
    struct time_interval time;
};

typedef ARRAY(struct finding) finding_array;

/* Applies every rule to what the view selects, and appends the findings, the largest share first. A
 * profile that was obtained before the call may no longer be valid. */
MUST_USE struct error *advice_find(const struct view *view, finding_array *findings);
void findings_deinit(finding_array *findings);

#define AUTO_FINDINGS CLEANUP(findings_deinit)
