#include "debugger/values/unqualified_lookup.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/locals.h"
#include "debugger/values/type_identity.h"

/* The names of a namespace that a directive uses act as if declared in the nearest namespace that
 * holds both the directive and that namespace. */
struct used_namespace {
    const char *path;
    size_t shared_length; /* of the path of that nearest one */
};

struct outward_search {
    struct namespace_search *search;
    struct viewpoint *view;
    const char *name;
    die_array directives; /* of the blocks that have been left */
    ARRAY(struct used_namespace) used;
    struct binding *result;
};

struct self {
    struct binding parameter;
    struct type *closure; /* what Clang's `this` points to in a lambda, or NULL */
    struct type *class;   /* what the source's `this` points to, or NULL */
};

static struct binding in_function(struct viewpoint *view, struct binding binding)
{
    binding.function = view->function.function;
    binding.address = view->address;
    return binding;
}

static struct self find_self(struct viewpoint *view)
{
    struct self self = {.parameter = {BINDING_MEMBER, .symbols = view->symbols}};
    if (!view->has_function ||
        !lookup_local(&view->function.die, view->address, "this", &self.parameter.die))
        return self;
    self.parameter = in_function(view, self.parameter);
    struct type *type = type_bare(type_of_die(view->types, view->symbols, &self.parameter.die));
    self.class = type->kind == TYPE_POINTER ? type->target : NULL;
    if (self.class && type_is_closure(self.class)) {
        const struct member *captured = class_captured_this(self.class);
        self.closure = self.class;
        type = captured ? type_bare(captured->type) : NULL;
        self.class = type && type->kind == TYPE_POINTER ? type->target : type;
    }
    return self;
}

static bool needs_object(struct viewpoint *view, const struct binding *member)
{
    for (; member && member->kind == BINDING_FUNCTION; member = member->next) {
        Dwarf_Die die = member->die;
        if (type_signature(type_from_die(view->types, member->symbols, &die))->has_this)
            return true;
    }
    return member && member->kind == BINDING_FIELD;
}

struct binding unqualified_lookup_member(struct viewpoint *view, struct type *class,
                                         const struct binding *member)
{
    if (member->problem || !view->is_cplusplus || !needs_object(view, member))
        return *member;
    struct self self = find_self(view);
    if (!self.class || !(type_same(self.class, class) || subobject_is_base(self.class, class)))
        return *member;
    self.parameter.member = member;
    self.parameter.is_captured = self.closure != NULL;
    return self.parameter;
}

static bool search_captures(struct outward_search *outward)
{
    struct self self = find_self(outward->view);
    const struct class_finding *capture =
        self.closure ? class_find(outward->view, self.closure, outward->name) : NULL;
    if (!capture || capture->binding.kind != BINDING_FIELD)
        return false;
    *outward->result = self.parameter;
    outward->result->member = &capture->binding;
    return true;
}

/* Using-declarations that stand in one block form one set of overloads. */
static void add_later_overloads(struct namespace_search *search, Dwarf_Die *first,
                                const Dwarf_Die *end)
{
    Dwarf_Die block, other;
    if (dwarf_tag(first) != DW_TAG_imported_declaration || !symbols_die_parent(first, &block))
        return;
    for (Dwarf_Die *die = first + 1; die < end; die++)
        if (dwarf_tag(die) == DW_TAG_imported_declaration && symbols_die_parent(die, &other) &&
            other.addr == block.addr)
            namespace_search_entry(search, die);
}

/* Looks at an entry of a block that is not a variable. */
static bool search_block_entry(struct outward_search *outward, Dwarf_Die *die, const Dwarf_Die *end)
{
    if (dwarf_tag(die) == DW_TAG_imported_module && viewpoint_has_passed(outward->view, die))
        ARRAY_PUSH(&outward->directives, *die);
    if (!namespace_search_entry(outward->search, die))
        return false;
    add_later_overloads(outward->search, die, end);
    return namespace_search_result(outward->search, outward->result);
}

static bool names_variable(const struct outward_search *outward, Dwarf_Die *die)
{
    return outward->search->wanted == SCOPED_ANY && die_is_named(die, outward->name);
}

/* A variable that is declared further down counts only if the name has no other meaning. */
static bool search_blocks(struct outward_search *outward)
{
    struct viewpoint *view = outward->view;
    AUTO_ARRAY die_array visible = {0};
    locals_visible(&view->function.die, view->address, &visible);
    ARRAY_FOREACH(die, &visible) {
        if (!locals_is_variable(die)) {
            if (!search_block_entry(outward, die, visible.items + visible.count))
                continue;
            if (dwarf_tag(die) != DW_TAG_imported_declaration)
                *outward->result = in_function(view, *outward->result);
            return true;
        }
        if (names_variable(outward, die) &&
            (outward->search->reach > REACH_UNIT || dwarf_tag(die) == DW_TAG_formal_parameter ||
             viewpoint_has_passed(view, die))) {
            enum binding_kind kind = location_is_static(die) ? BINDING_VARIABLE : BINDING_LOCAL;
            *outward->result =
                in_function(view, (struct binding){kind, view->symbols, .die = *die});
            return true;
        }
    }
    return false;
}

static bool search_template_parameters(struct outward_search *outward, struct symbols *symbols,
                                       Dwarf_Die *instance)
{
    Dwarf_Die entries[] = {*instance, die_origin(instance, false), die_origin(instance, true)};
    enum scoped_wanted wanted = outward->search->wanted;
    for (size_t i = 0; i < COUNT_OF(entries) && wanted <= SCOPED_QUALIFIER; i++)
        if (class_template_parameter(symbols, &entries[i], outward->name, outward->result))
            return wanted == SCOPED_ANY || outward->result->kind == BINDING_TYPE;
    return false;
}

/* A block of the function in which a lambda or a local class is written. */
static bool search_outer_block(struct outward_search *outward, Dwarf_Die *block)
{
    struct viewpoint *view = outward->view;
    DIE_FOREACH_CHILD(child, block) {
        if (!locals_is_variable(&child)) {
            if (search_block_entry(outward, &child, &child))
                return true;
        } else if (names_variable(outward, &child) && viewpoint_has_passed(view, &child)) {
            bool is_constant = dwarf_hasattr(&child, DW_AT_const_value) &&
                               type_qualifiers(type_of_die(view->types, view->symbols, &child));
            *outward->result =
                in_function(view, (struct binding){BINDING_VARIABLE, view->symbols, .die = child});
            if (!location_is_static(&child) && !is_constant)
                outward->result->problem = viewpoint_text(
                    view,
                    "%s is local to the enclosing function, and is not captured; go `up` to it",
                    outward->name);
            return true;
        }
    }
    return search_template_parameters(outward, view->symbols, block);
}

static bool search_class(struct outward_search *outward, Dwarf_Die *die)
{
    struct viewpoint *view = outward->view;
    struct type *class = type_complete(type_from_die(view->types, view->symbols, die));
    enum scoped_wanted wanted = outward->search->wanted;
    if (wanted == SCOPED_FUNCTION || class->kind != TYPE_STRUCT || type_is_closure(class))
        return false;
    const struct class_finding *found = wanted == SCOPED_ANY
                                            ? class_find(view, class, outward->name)
                                            : class_find_type(view, class, outward->name);
    /* A base that depends on a template parameter cannot hide that parameter. */
    if (search_template_parameters(outward, class->symbols, &class->die))
        return true;
    if (found)
        *outward->result = unqualified_lookup_member(view, class, &found->binding);
    return found != NULL;
}

static size_t shared_length(const char *one, const char *other)
{
    size_t shared = 0;
    for (size_t start = 0;; start = shared + 2) {
        size_t length = spelling_component_length(one + start);
        if (length != spelling_component_length(other + start) ||
            strncmp(one + start, other + start, length) != 0)
            return shared;
        shared = start + length;
        if (!one[shared] || !other[shared])
            return shared;
    }
}

static void use_directives_of(struct outward_search *outward, const char *path, const char *from);

/* Follows a directive that acts in the namespace `from`, and those in the one that it uses. */
static void use(struct outward_search *outward, Dwarf_Die *directive, const char *from)
{
    const char *path = viewpoint_namespace_path(outward->view, outward->view->symbols, directive);
    if (!path || !viewpoint_has_passed(outward->view, directive))
        return;
    ARRAY_FOREACH(known, &outward->used)
        if (strcmp(known->path, path) == 0)
            return;
    ARRAY_PUSH(&outward->used, (struct used_namespace){path, shared_length(from, path)});
    use_directives_of(outward, path, from);
}

static void use_directives_of(struct outward_search *outward, const char *path, const char *from)
{
    for (const struct using_directive *directive = viewpoint_directives(outward->view); directive;
         directive = directive->next) {
        Dwarf_Die die = directive->die;
        if (viewpoint_is_within(directive->holder, path))
            use(outward, &die, from);
    }
}

static bool search_namespaces(struct outward_search *outward, const char *path)
{
    ARRAY_FOREACH(directive, &outward->directives)
        use(outward, directive, path);
    for (;;
         path = viewpoint_text(outward->view, "%.*s", (int)spelling_qualifier_length(path), path)) {
        use_directives_of(outward, path, path);
        namespace_search_members(outward->search, path);
        ARRAY_FOREACH(used, &outward->used)
            if (used->shared_length == strlen(path))
                namespace_search_members(outward->search, used->path);
        if (namespace_search_result(outward->search, outward->result))
            return true;
        if (!*path)
            return false;
    }
}

/* The entry that holds the declaration of `die`. Finding it walks the unit, so it is kept. */
static bool enclosing_entry(struct viewpoint *view, Dwarf_Die *die)
{
    const void **known = viewpoint_memo(view, die->addr, "<parent>");
    Dwarf_Die declaration = die_origin(die, true), parent;
    if (!*known && symbols_die_parent(&declaration, &parent))
        *known = arena_copy(&view->types->memory, &parent, sizeof parent);
    if (*known)
        *die = *(const Dwarf_Die *)*known;
    return *known != NULL;
}

/* Clang may describe a lambda's class outside the function that it is written in. The lambda's
 * linked name still tells that function. */
static bool search_around_by_name(struct outward_search *outward)
{
    struct viewpoint *view = outward->view;
    struct self self = find_self(view);
    const char *path = view->function.function->name;
    for (const char *name = path; *name;) {
        name = viewpoint_text(view, "%.*s", (int)spelling_qualifier_length(name), name);
        if (outward->search->wanted == SCOPED_ANY && outward->search->reach == REACH_UNIT &&
            strchr(path, '(') && strchr(name, '(') &&
            unqualified_lookup_static(view, name, outward->name, outward->result))
            return true;
        path = strchr(path, '(') ? name : path;
    }
    return (self.class && type_is_class(self.class) &&
            search_class(outward, &type_complete(self.class)->die)) ||
           search_namespaces(outward, path);
}

static bool search_outward(struct outward_search *outward)
{
    struct viewpoint *view = outward->view;
    if (!view->has_function || !view->is_cplusplus)
        return search_namespaces(outward, "");
    bool wants_any = outward->search->wanted == SCOPED_ANY;
    Dwarf_Die scope = view->function.die;
    if ((wants_any && strcmp(outward->name, "this") == 0 && search_captures(outward)) ||
        search_blocks(outward) || (wants_any && search_captures(outward)) ||
        search_template_parameters(outward, view->symbols, &scope))
        return true;
    bool is_in_function = false; /* the walk has reached a function that is no lambda */
    for (unsigned depth = 0; depth < DIE_MAX_DEPTH && enclosing_entry(view, &scope); depth++) {
        int tag = dwarf_tag(&scope);
        is_in_function |= tag == DW_TAG_subprogram && dwarf_diename(&scope) &&
                          !text_starts_with(dwarf_diename(&scope), "operator()");
        if (tag == DW_TAG_namespace)
            return search_namespaces(outward,
                                     viewpoint_namespace_path(view, view->symbols, &scope));
        if (die_is_class(tag) ? search_class(outward, &scope)
                              : (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) &&
                                    search_outer_block(outward, &scope))
            return true;
    }
    return is_in_function || !find_self(view).closure ? search_namespaces(outward, "")
                                                      : search_around_by_name(outward);
}

bool unqualified_lookup(struct namespace_search *search, struct binding *result)
{
    struct outward_search outward = {search, search->view, search->pattern.name, .result = result};
    bool is_found = search_outward(&outward);
    ARRAY_DEINIT(&outward.directives);
    ARRAY_DEINIT(&outward.used);
    return is_found;
}

struct static_search {
    const char *name;
    bool is_local; /* the function's outermost block has a variable of the name in its frame */
    ARRAY(struct binding) found;
};

static void search_statics(struct static_search *search, struct binding function, unsigned depth)
{
    DIE_FOREACH_CHILD(child, &function.die) {
        struct binding inner = function;
        int tag = dwarf_tag(&child);
        inner.die = child;
        inner.kind = locals_is_variable(&child) ? BINDING_VARIABLE : BINDING_TYPE;
        if (tag == DW_TAG_lexical_block && depth < DIE_MAX_DEPTH)
            search_statics(search, inner, depth + 1);
        if (!die_is_named(&child, search->name))
            continue;
        bool is_new = location_is_static(&child) || die_is_class(tag) || tag == DW_TAG_typedef ||
                      tag == DW_TAG_enumeration_type;
        search->is_local |= !is_new && depth == 0;
        ARRAY_FOREACH(known, &search->found)
            is_new &=
                known->function != function.function ||
                die_number(&known->die, DW_AT_decl_line) != die_number(&child, DW_AT_decl_line);
        if (is_new)
            ARRAY_PUSH(&search->found, inner);
    }
}

static void search_copies(struct static_search *search, struct symbols *symbols,
                          const char *function)
{
    AUTO_FREE struct symbols_place *places = NULL;
    size_t count = symbols ? symbols_find_function(symbols, function, &places) : 0;
    for (const struct symbols_place *place = places; count--; place++) {
        struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
        for (size_t level = symbols_resolve(symbols, place->address, levels); level-- > 0;) {
            if (!levels[level].has_die || levels[level].function != place->function)
                continue;
            struct binding holder = {.symbols = symbols,
                                     .die = levels[level].die,
                                     .function = place->function,
                                     .address = place->address};
            search_statics(search, holder, 0);
            if (die_abstract(&levels[level].die, &holder.die))
                search_statics(search, holder, 0);
        }
    }
}

bool unqualified_lookup_static(struct viewpoint *view, const char *function, const char *name,
                               struct binding *result)
{
    struct static_search search = {.name = name};
    struct process *process = view->types->process;
    for (struct module *module = process ? process->modules : NULL;
         module && !search.found.count && !search.is_local; module = module->next)
        search_copies(&search, module_searchable_symbols(module), function);
    bool is_found = search.found.count > 0 && !search.is_local;
    if (is_found)
        *result = *search.found.items;
    if (is_found && search.found.count > 1)
        result->problem = viewpoint_text(
            view, "%s::%s is ambiguous: %s has one at line %d, and %s at line %d", function, name,
            result->function->name, die_number(&result->die, DW_AT_decl_line),
            search.found.items[1].function->name,
            die_number(&search.found.items[1].die, DW_AT_decl_line));
    ARRAY_DEINIT(&search.found);
    return is_found;
}
