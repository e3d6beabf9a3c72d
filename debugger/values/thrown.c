#include "debugger/values/thrown.h"

#include "common/symbols/demangle.h"
#include "common/symbols/symbols.h"
#include "common/text.h"
#include "debugger/process/address_space.h"

bool thrown_is_known(struct thread *thread)
{
    uint64_t pc = thread_register(thread, REGISTER_PC);
    struct module *module = process_module_at(thread->process, pc);
    struct symbols_symbol symbol;
    return module_symbols(module) &&
           symbols_find_symbol(module_symbols(module), "__cxa_throw", &symbol) &&
           symbol.address + module->bias == pc;
}

uint64_t thrown_address(struct thread *thread)
{
    return thread_register(thread, registers_argument(0));
}

/* The second argument of __cxa_throw is a std::type_info, whose second word is the mangled name. */
char *thrown_type(struct thread *thread)
{
    static const char prefix[] = "typeinfo name for ";
    uint64_t type = thread_register(thread, registers_argument(1));
    uint64_t address = address_space_word(thread->process, type + sizeof type);
    char mangled[1024];
    mangled[process_read_some(thread->process, address, mangled, sizeof mangled - 1)] = '\0';
    AUTO_FREE char *symbol = string_format("_ZTS%s", mangled + (mangled[0] == '*'));
    AUTO_FREE char *name = demangle(symbol, true);
    return string_copy(text_starts_with(name, prefix) ? name + strlen(prefix) : mangled);
}
