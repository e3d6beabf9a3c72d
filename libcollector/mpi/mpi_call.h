/* What every MPI wrapper does before and after the real call.
 *
 * A wrapper is exported as both MPI_Name and PMPI_Name. The Fortran bindings, and other tools on
 * the profiling interface, call the second, so one wrapper serves every language. MPI's calls of
 * its own functions are passed straight on. */
#pragma once

#include "common/format/records.h"
#include "libcollector/arch/arch.h"
#include "libcollector/mpi/requests.h"

struct mpi_wrapper_call {
    struct record_mpi_call record;
    bool has_many_messages; /* each gets a record of its own */
};

/* False, with nothing to undo, if the call is made from inside another. */
bool call_begin(struct mpi_wrapper_call *call, enum mpi_function function);
/* `frame` is the wrapper's. */
void call_end(struct mpi_wrapper_call *call, const void *frame);

void *call_find_real(enum mpi_function function);

/* Notes the communicator in the call, and returns a request on it. */
struct pending_request call_request(struct mpi_wrapper_call *call, MPI_Comm handle,
                                    bool is_receive);
struct pending_request call_send_request(struct mpi_wrapper_call *call, MPI_Comm handle, int count,
                                         MPI_Datatype type, int peer, int tag);
void call_note_send(struct mpi_wrapper_call *call, const struct pending_request *request);
void call_note_receive(struct mpi_wrapper_call *call, const struct pending_request *request,
                       const MPI_Status *status);

uint64_t call_bytes(int64_t count, MPI_Datatype type);

/* Records are written for essential kinds, or while the experiment is recording. */
void call_record(enum record_kind kind, void *fields, const void *frame);

#define UNPACK(...) __VA_ARGS__

/* Defines a wrapper. `before` and `after` are statements in parentheses. They may use `call`, and
 * `after` also `result`. */
#define WRAP_AROUND(Name, parameters, arguments, before, after)                                    \
    __attribute__((visibility("default"))) int PMPI_##Name parameters                              \
    {                                                                                              \
        __typeof__(PMPI_##Name) *real =                                                            \
            atomic_load_explicit(&mpi.real[FUNCTION_##Name], memory_order_relaxed);                \
        if (UNLIKELY(!real))                                                                       \
            real = call_find_real(FUNCTION_##Name);                                                \
        struct mpi_wrapper_call call;                                                              \
        if (!call_begin(&call, FUNCTION_##Name))                                                   \
            return real arguments;                                                                 \
        UNPACK before;                                                                             \
        int result = real arguments;                                                               \
        UNPACK after;                                                                              \
        call_end(&call, MACHINE_FRAME());                                                          \
        return result;                                                                             \
    }                                                                                              \
    __attribute__((visibility("default"), alias("PMPI_" #Name))) int MPI_##Name parameters

/* The statements that follow `arguments` run if the call has succeeded, when its arguments are
 * known to be valid. */
#define WRAP(Name, parameters, arguments, ...)                                                     \
    WRAP_AROUND(Name, parameters, arguments, (), (if (result == MPI_SUCCESS) { __VA_ARGS__; }))

/* The same for a function with a parameter called `status`, which is never MPI_STATUS_IGNORE. */
#define WRAP_WITH_STATUS(Name, parameters, arguments, before, ...)                                 \
    WRAP_AROUND(Name, parameters, arguments,                                                       \
                (MPI_Status own_status; if (status == MPI_STATUS_IGNORE) status = &own_status;     \
                 UNPACK before),                                                                   \
                (if (result == MPI_SUCCESS) { __VA_ARGS__; }))
