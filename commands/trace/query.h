/* `cdbx-trace --query` and `--query-raw`: the running traces, and what can be traced. */
#pragma once

void trace_print_query(void);

/* As one of Perfetto's TracingServiceState messages. */
void trace_print_raw_query(void);
