#include <Zydis/Zydis.h>
#include <string.h>

#include "common/symbols/disassemble.h"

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
    /* Integer, x87, SSE and AVX division: several dozen mnemonics. */
    return strstr(ZydisMnemonicGetString(decoded->mnemonic), "div") ? INSTRUCTION_DIVIDE
                                                                    : INSTRUCTION_OTHER;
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

static void format(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                   struct instruction *result)
{
    static const ZydisFormatterProperty switched_off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < sizeof switched_off / sizeof *switched_off; i++)
        ZydisFormatterSetProperty(&formatter, switched_off[i], 0);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    /* Only a suffix can tell the size of a memory operand that no register goes with. */
    bool has_register = false;
    for (size_t i = 0; i < decoded->operand_count_visible; i++)
        has_register = has_register || operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER;
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, !has_register);
    ZydisFormatterFormatInstruction(&formatter, decoded, operands, decoded->operand_count_visible,
                                    result->text, sizeof result->text, result->address, NULL);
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
