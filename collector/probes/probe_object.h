/* The probes of one file, and their image for one process. */
#pragma once

#include "collector/probes/provider.h"

/* Forgets any earlier plan, and runs the providers. */
void probe_object_plan(struct probe_object *object);

void probe_object_forget_plan(struct probe_object *object);

/* Fills the empty `image`. False if the request's memory is out of the object's reach. The size
 * does not depend on the request. */
bool probe_object_emit(const struct probe_object *object, const struct probe_request *request,
                       struct buffer *image, struct probe_layout *layout);
