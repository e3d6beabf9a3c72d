#include <Zydis/Zydis.h>
#include <stdio.h>
#include <string.h>

#include "common/symbols/disassemble.h"
#include "common/text.h"

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static enum instruction_kind classify(const ZydisDecodedInstruction *decoded,
                                      const ZydisDecodedOperand *operands)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return INSTRUCTION_CALL;
    case ZYDIS_MNEMONIC_RET:
        return INSTRUCTION_RETURN;
    case ZYDIS_MNEMONIC_JMP:
        return INSTRUCTION_JUMP;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_LEAVE:
    case ZYDIS_MNEMONIC_ENDBR64:
        return INSTRUCTION_FRAME;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_MOV:
        return is_register(&operands[0], ZYDIS_REGISTER_RSP) ||
                       (is_register(&operands[0], ZYDIS_REGISTER_RBP) &&
                        is_register(&operands[1], ZYDIS_REGISTER_RSP))
                   ? INSTRUCTION_FRAME
                   : INSTRUCTION_OTHER;
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        return INSTRUCTION_PADDING;
    default:
        break;
    }
    if (decoded->meta.category == ZYDIS_CATEGORY_COND_BR)
        return INSTRUCTION_BRANCH;
    const char *name = ZydisMnemonicGetString(decoded->mnemonic);
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_REP && text_starts_with(name, "stos"))
        return INSTRUCTION_FILL;
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_REP && text_starts_with(name, "movs"))
        return INSTRUCTION_COPY;
    /* Integer, x87, SSE and AVX division: several dozen mnemonics. */
    return strstr(name, "div") ? INSTRUCTION_DIVIDE : INSTRUCTION_OTHER;
}

static void find_addresses(const ZydisDecodedInstruction *decoded,
                           const ZydisDecodedOperand *operands, struct instruction *result)
{
    for (size_t i = 0; i < decoded->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        ZyanU64 address = 0;
        if (!ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(decoded, operand, result->address, &address)))
            continue;
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            result->target = address;
        else if (operand->mem.base == ZYDIS_REGISTER_RIP)
            result->reference = address;
    }
}

static const char *integer_suffix(unsigned bits)
{
    return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

/* Only a suffix can tell the size of a memory operand that no register goes with. */
static const char *size_suffix(const ZydisDecodedInstruction *decoded,
                               const ZydisDecodedOperand *operands)
{
    if (decoded->operand_count_visible == 0 || operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY ||
        (decoded->operand_count_visible > 1 && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER))
        return "";
    unsigned bits = operands[0].size;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_X87_ALU:
        if (ZydisMnemonicGetString(decoded->mnemonic)[1] == 'i')
            return bits == 16 ? "s" : bits == 32 ? "l" : "ll";
        return bits == 32 ? "s" : bits == 64 ? "l" : bits == 80 ? "t" : "";
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SHIFT:
        return integer_suffix(bits);
    default:
        return "";
    }
}

/* The mnemonic as the GNU tools print it. */
static char *spell_mnemonic(const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *operands)
{
    static const char *const conditional[] = {"j", "set", "cmov"};
    static const char *const conditions[][2] = {{"z", "e"},   {"nz", "ne"}, {"nb", "ae"},
                                                {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"}};
    static const char *const synonyms[][2] = {{"cbw", "cbtw"}, {"cwde", "cwtl"}, {"cdqe", "cltq"},
                                              {"cwd", "cwtd"}, {"cdq", "cltd"},  {"cqo", "cqto"}};
    const char *name = ZydisMnemonicGetString(decoded->mnemonic);
    if (text_starts_with(name, "movzx") || text_starts_with(name, "movsx"))
        return string_format("%.4s%s%s", name, integer_suffix(operands[1].size),
                             integer_suffix(operands[0].size));
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(name, synonyms[i][0]) == 0)
            return string_copy(synonyms[i][1]);
    for (size_t i = 0; i < COUNT_OF(conditional); i++)
        for (size_t j = 0; j < COUNT_OF(conditions) && text_starts_with(name, conditional[i]); j++)
            if (strcmp(name + strlen(conditional[i]), conditions[j][0]) == 0)
                return string_format("%s%s", conditional[i], conditions[j][1]);
    return string_format("%s%s", name, size_suffix(decoded, operands));
}

static void format(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                   struct instruction *result)
{
    static const ZydisFormatterProperty switched_off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < COUNT_OF(switched_off); i++)
        ZydisFormatterSetProperty(&formatter, switched_off[i], 0);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    char text[INSTRUCTION_TEXT_SIZE] = "";
    ZydisFormatterFormatInstruction(&formatter, decoded, operands, decoded->operand_count_visible,
                                    text, sizeof text, result->address, NULL);

    /* Zydis orders the operands as AT&T does, but spells the mnemonic as Intel does. */
    const char *mnemonic = strstr(text, ZydisMnemonicGetString(decoded->mnemonic));
    mnemonic = mnemonic ? mnemonic : text;
    const char *tail = result->kind == INSTRUCTION_PADDING ? "" : strchrnul(mnemonic, ' ');
    bool is_indirect = (result->kind == INSTRUCTION_CALL || result->kind == INSTRUCTION_JUMP) &&
                       operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
    AUTO_FREE char *spelling = spell_mnemonic(decoded, operands);
    snprintf(result->text, sizeof result->text, "%.*s%s%s%s", (int)(mnemonic - text), text,
             spelling, is_indirect ? " *" : "", tail + (is_indirect && *tail));
}

bool instruction_decode(const uint8_t *bytes, size_t available, uint64_t address,
                        struct instruction *result)
{
    *result = (struct instruction){.address = address, .size = 1, .text = "(bad)"};
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, available, &decoded, operands)))
        return false;
    result->size = decoded.length;
    result->kind = classify(&decoded, operands);
    find_addresses(&decoded, operands, result);
    format(&decoded, operands, result);
    return true;
}

size_t instruction_size(const uint8_t *bytes, size_t available)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, available, &decoded))
               ? decoded.length
               : 0;
}

size_t instruction_frame_setup_size(const uint8_t *bytes, size_t available)
{
    static const uint8_t branch_target[] = {0xf3, 0x0f, 0x1e, 0xfa}; /* endbr64 */
    static const uint8_t setup[] = {0x55, 0x48, 0x89, 0xe5};         /* push %rbp; mov %rsp, %rbp */
    size_t size = 0;
    if (available >= sizeof branch_target &&
        memcmp(bytes, branch_target, sizeof branch_target) == 0)
        size = sizeof branch_target;
    if (available - size >= sizeof setup && memcmp(bytes + size, setup, sizeof setup) == 0)
        return size + sizeof setup;
    return 0;
}
