/* The notes of a core file: threads, registers, the signal and the mapped files. */
#include "common/os/procfs.h"
#include "debugger/process/context.h"
#include "debugger/process/core_writer.h"
#include "debugger/process/ptrace.h"

#include <elf.h>
#include <sys/procfs.h>
#include <sys/uio.h>
#include <unistd.h>

static void append_padded(struct buffer *out, const void *bytes, size_t size)
{
    buffer_append(out, bytes, size);
    while (out->size % sizeof(Elf64_Word))
        buffer_append_char(out, '\0');
}

static void append_note(struct buffer *out, const char *owner, unsigned type, const void *content,
                        size_t size)
{
    Elf64_Nhdr header = {strlen(owner) + 1, size, type};
    buffer_append(out, &header, sizeof header);
    append_padded(out, owner, header.n_namesz);
    append_padded(out, content, size);
}

static uint64_t status_number(pid_t tid, const char *field, int base)
{
    AUTO_FREE char *text = procfs_status_field(tid, field);
    return text ? strtoull(text, NULL, base) : 0;
}

static struct error *append_status(struct buffer *out, struct thread *thread, int signal)
{
    pid_t tid = thread->tid;
    struct elf_prstatus status;
    memset(&status, 0, sizeof status);
    status.pr_info.si_signo = signal;
    status.pr_cursig = (short)signal;
    status.pr_sigpend = status_number(tid, "SigPnd", 16);
    status.pr_sighold = status_number(tid, "SigBlk", 16);
    status.pr_pid = tid;
    status.pr_ppid = (pid_t)status_number(tid, "PPid", 10);
    status.pr_pgrp = getpgid(tid);
    status.pr_sid = getsid(tid);
    status.pr_fpvalid = true;
    struct iovec area = {status.pr_reg, sizeof status.pr_reg};
    thread_flush_registers(thread);
    TRY(ptrace_or_error(PTRACE_GETREGSET, tid, NT_PRSTATUS, (uintptr_t)&area));
    append_note(out, "CORE", NT_PRSTATUS, &status, sizeof status);
    return NULL;
}

static struct error *append_vectors(struct buffer *out, struct thread *thread)
{
    struct float_registers registers;
    struct context context = {0};
    TRY(thread_float_registers(thread, &registers));
    append_note(out, "CORE", NT_FPREGSET, &registers, sizeof registers);
    struct error *error = context_save(thread, &context);
    if (!error && context.extended_type != NT_FPREGSET)
        append_note(out, "LINUX", context.extended_type, context.extended, context.extended_size);
    free(context.extended);
    return error;
}

static void append_identity(struct buffer *out, const struct process *process, pid_t tid)
{
    AUTO_FREE char *name = procfs_status_field(process->pid, "Name");
    AUTO_FREE char *arguments = procfs_command_line(tid);
    struct elf_prpsinfo about;
    memset(&about, 0, sizeof about);
    about.pr_sname = 't';
    about.pr_uid = status_number(tid, "Uid", 10);
    about.pr_gid = status_number(tid, "Gid", 10);
    about.pr_pid = process->pid;
    about.pr_ppid = (pid_t)status_number(tid, "PPid", 10);
    about.pr_pgrp = getpgid(tid);
    about.pr_sid = getsid(tid);
    if (name)
        memcpy(about.pr_fname, name, strnlen(name, sizeof about.pr_fname - 1));
    memcpy(about.pr_psargs, arguments, strnlen(arguments, sizeof about.pr_psargs - 1));
    append_note(out, "CORE", NT_PRPSINFO, &about, sizeof about);
}

static void append_files(struct buffer *out, const struct process_mappings *mappings, uint64_t page)
{
    AUTO_BUFFER struct buffer rows = {0};
    AUTO_BUFFER struct buffer names = {0};
    uint64_t heading[] = {0, page};
    buffer_append(&rows, heading, sizeof heading);
    ARRAY_FOREACH(mapping, mappings) {
        if (!mapping->inode)
            continue;
        uint64_t row[] = {mapping->start, mapping->end, mapping->offset / page};
        buffer_append(&rows, row, sizeof row);
        buffer_format(&names, "%s%s", mapping->path, mapping->deleted ? " (deleted)" : "");
        buffer_append_char(&names, '\0');
        heading[0]++;
    }
    memcpy(rows.bytes, heading, sizeof heading);
    buffer_append(&rows, buffer_string(&names), names.size);
    append_note(out, "CORE", NT_FILE, rows.bytes, rows.size);
}

struct error *core_notes_append(struct buffer *out, struct thread *first, const siginfo_t *signal,
                                const struct process_mappings *mappings)
{
    const struct process *process = first->process;
    TRY(append_status(out, first, signal->si_signo));
    append_identity(out, process, first->tid);
    if (signal->si_signo)
        append_note(out, "CORE", NT_SIGINFO, signal, sizeof *signal);
    append_note(out, "CORE", NT_AUXV, process->auxiliary_vector.bytes,
                process->auxiliary_vector.size);
    append_files(out, mappings, process_page_size(process));
    TRY(append_vectors(out, first));
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (thread != first)
            TRY(append_status(out, thread, 0) ?: append_vectors(out, thread));
    }
    return NULL;
}
