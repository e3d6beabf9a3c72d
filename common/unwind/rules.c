#include "common/unwind/rules.h"

#include "common/unwind/go_table.h"

#include <dwarf.h>

/* The size assumed for the start-up code at an entry point, which in the loader has no table. */
enum { ENTRY_CODE_SIZE = 64 };

void unwind_cache_forget(struct unwind_cache *cache)
{
    __atomic_fetch_add(&cache->salt, UINT64_C(0xc4ceb9fe1a85ec53), __ATOMIC_SEQ_CST);
}

enum unwind_status unwind_find_row(const struct unwind_object *object, uint64_t address,
                                   struct unwind_row *row)
{
    struct unwind_function function;
    if (!unwind_find_function(object, address, &function))
        return UNWIND_NO_RULE;
    return unwind_row_at(&function, address, row) ? UNWIND_STEPPED : UNWIND_BAD_RULE;
}

/* Reads an expression that starts with the frame pointer plus `*offset`, and returns a cursor
 * over the operations that follow. */
static struct cursor read_fp_expression(const struct unwind_memory *tables, int32_t place,
                                        int64_t *offset)
{
    struct cursor in = unwind_cursor_at(tables, (uint64_t)place);
    struct cursor expression = cursor_part(&in, cursor_varint(&in));
    if (cursor_fixed(&expression, 1) != DW_OP_breg0 + UNWIND_FP)
        cursor_fail(&expression);
    *offset = cursor_signed_varint(&expression);
    return expression;
}

/* GCC's frame for over-aligned variables, in a function that also moves its stack pointer. */
static struct unwind_rule reduce_realigned(const struct unwind_memory *tables,
                                           const struct unwind_row *row)
{
    int64_t cfa_offset, fp_offset;
    struct cursor cfa = read_fp_expression(tables, row->cfa_operand, &cfa_offset);
    struct cursor fp = read_fp_expression(tables, row->operands[UNWIND_FP], &fp_offset);
    if (cursor_fixed(&cfa, 1) != DW_OP_deref || cursor_left(&cfa) || fp.failed ||
        cursor_left(&fp) || fp_offset != 0 || cfa_offset != (int32_t)cfa_offset)
        return (struct unwind_rule){.kind = UNWIND_RULE_COMPLEX};
    return (struct unwind_rule){.kind = UNWIND_RULE_REALIGNED, .cfa_offset = (int32_t)cfa_offset};
}

static struct unwind_rule reduce(const struct unwind_memory *tables, const struct unwind_row *row)
{
    if (row->locations[UNWIND_RETURN] == UNWIND_UNDEFINED)
        return (struct unwind_rule){.kind = UNWIND_RULE_OUTERMOST};
    int32_t fp_offset =
        row->locations[UNWIND_FP] == UNWIND_AT_OFFSET ? row->operands[UNWIND_FP] : 0;
    if (row->is_signal_frame || row->locations[UNWIND_RETURN] != UNWIND_AT_OFFSET ||
        row->operands[UNWIND_RETURN] != unwind_return_offset(fp_offset) ||
        row->locations[UNWIND_SP] != UNWIND_SAME)
        return (struct unwind_rule){.kind = UNWIND_RULE_COMPLEX};
    if (row->cfa_register == UNWIND_CFA_IS_EXPRESSION &&
        row->locations[UNWIND_FP] == UNWIND_AT_EXPRESSION)
        return reduce_realigned(tables, row);
    bool fp_is_saved = fp_offset != 0 && fp_offset == (int16_t)fp_offset;
    bool is_simple = (row->cfa_register == UNWIND_SP || row->cfa_register == UNWIND_FP) &&
                     (fp_is_saved || row->locations[UNWIND_FP] == UNWIND_SAME);
    if (!is_simple)
        return (struct unwind_rule){.kind = UNWIND_RULE_COMPLEX};
    return (struct unwind_rule){
        .kind = row->cfa_register == UNWIND_SP ? UNWIND_RULE_SP : UNWIND_RULE_FP,
        .cfa_offset = row->cfa_operand,
        .fp_offset = (int16_t)fp_offset,
    };
}

/* makecontext gives a coroutine the start of a function as its return address. No call precedes
 * that, so the byte before it belongs to no function. */
static bool precedes_function(const struct unwind_object *object, uint64_t address)
{
    struct unwind_function function;
    return unwind_find_function(object, address + 1, &function) && function.start == address + 1;
}

/* Go's code is in no table but its own. Frame sizes are used only where a call pushes the return
 * address. */
static __attribute__((noinline)) bool read_go_rule(struct unwind_cache *cache,
                                                   const struct unwind_image *image,
                                                   uint64_t address, struct unwind_rule *rule)
{
    struct go_table table;
    struct go_function function;
    if (!go_table_find(&table, image, __atomic_load_n(&cache->go_module, __ATOMIC_RELAXED)))
        return false;
    __atomic_store_n(&cache->go_module, table.module, __ATOMIC_RELAXED);
    if (!go_table_function_at(&table, address, &function))
        return false;
    int32_t size = go_table_value(&table, &function, GO_FRAME_SIZE, address);
    *rule = (struct unwind_rule){.kind = UNWIND_RULE_GO_SWITCH};
    if (function.is_outermost)
        rule->kind = UNWIND_RULE_OUTERMOST;
    if (function.is_outermost || UNWIND_PUSHED_BY_CALL == 0 || size < 0 || size > INT32_MAX / 2)
        return true;
    if (!function.switches_stacks)
        rule->kind = UNWIND_RULE_GO;
    if (!function.switches_stacks || function.is_callback)
        rule->cfa_offset = size + UNWIND_PUSHED_BY_CALL;
    return true;
}

static struct unwind_rule read_rule(struct unwind_cache *cache, const struct unwind_object *object,
                                    uint64_t address)
{
    struct unwind_row row;
    enum unwind_status status = unwind_find_row(object, address, &row);
    if (status == UNWIND_STEPPED)
        return reduce(&object->frames, &row);
    if (status == UNWIND_BAD_RULE)
        return (struct unwind_rule){.kind = UNWIND_RULE_COMPLEX};
    struct unwind_rule rule;
    if (object->go.headers.segment_count > 0 && read_go_rule(cache, &object->go, address, &rule))
        return rule;
    if ((object->entry != 0 && address - object->entry < ENTRY_CODE_SIZE) ||
        precedes_function(object, address))
        return (struct unwind_rule){.kind = UNWIND_RULE_OUTERMOST};
    return (struct unwind_rule){.kind = UNWIND_RULE_GUESS, .cfa_offset = UNWIND_GUESS_IN_OBJECT};
}

struct unwind_rule unwind_learn_rule(const struct unwind_space *space, uint64_t address)
{
    /* The salt is read first: if the object is unloaded meanwhile, the new entry never matches. */
    uint64_t salt = __atomic_load_n(&space->cache->salt, __ATOMIC_ACQUIRE);
    struct unwind_object object;
    /* Not cached: the loader runs an object's code before it makes the object findable. */
    if (!space->find_object(space->context, address, &object))
        return (struct unwind_rule){.kind = UNWIND_RULE_GUESS};
    union unwind_packed_rule packed = {.rule = read_rule(space->cache, &object, address)};
    struct unwind_cache_entry *entry = unwind_cache_slot(space->cache, address);
    __atomic_store_n(&entry->rule, packed.word, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->check, unwind_cache_check(salt, address, packed.word),
                     __ATOMIC_RELAXED);
    return packed.rule;
}
