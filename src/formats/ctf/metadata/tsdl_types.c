/* TSDL's declarations: named types and their scopes, compounds, declarators and paths. */
#include "formats/ctf/metadata/tsdl.h"

/* What comes before a declarator. A name is looked up later, since stars may belong to it. */
typedef struct specifier {
    ctf_draft *draft;
    ctf_name *name;
    size_t at;
} specifier;

/* What stands between brackets. */
typedef struct dimension {
    size_t at;
    uint64_t length;
    const ctf_location *location;
} dimension;

static const char *const space_names[] = {"type", "structure", "variant", "enumeration", "member"};

static const tsdl_binding *find_binding(const tsdl_parser *parser, const ctf_name *name,
                                        tsdl_space space)
{
    for (uint32_t number = name->binding; number;) {
        const tsdl_binding *binding = &parser->bindings.items[number - 1];
        if (binding->space == space)
            return binding;
        number = binding->shadowed;
    }
    return NULL;
}

static void declare(tsdl_parser *parser, ctf_name *name, tsdl_space space, ctf_draft *draft,
                    size_t at)
{
    const tsdl_binding *earlier = find_binding(parser, name, space);
    if (earlier && earlier->body == parser->body)
        ctf_invalid(parser->builder, at, "the %s `%s` is declared twice", space_names[space],
                    name->text);
    CTF_PUSH(parser->builder, &parser->bindings,
             (tsdl_binding){name, draft, name->binding, parser->body, space});
    name->binding = (uint32_t)parser->bindings.count;
}

static ctf_draft *look_up(tsdl_parser *parser, const ctf_name *name, tsdl_space space, size_t at)
{
    const tsdl_binding *binding = find_binding(parser, name, space);
    if (!binding)
        ctf_invalid(parser->builder, at, "the %s `%s` is not declared", space_names[space],
                    name->text);
    return binding->draft;
}

tsdl_outer tsdl_open_body(tsdl_parser *parser)
{
    tsdl_outer outer = {parser->bindings.count, parser->body};
    tsdl_expect(parser, '{');
    parser->body = ++parser->bodies;
    return outer;
}

void tsdl_close_body(tsdl_parser *parser, tsdl_outer outer)
{
    tsdl_expect(parser, '}');
    while (parser->bindings.count > outer.binding_count) {
        const tsdl_binding *binding = &parser->bindings.items[--parser->bindings.count];
        binding->name->binding = binding->shadowed;
    }
    parser->body = outer.body;
}

static bool at_identifier(const tsdl_parser *parser)
{
    return parser->token.kind == TSDL_WORD && !parser->token.word->keyword;
}

static ctf_name *optional_identifier(tsdl_parser *parser)
{
    return at_identifier(parser) ? tsdl_word(parser, "a name") : NULL;
}

static void take_origin(tsdl_parser *parser, ctf_location *location, const char **path)
{
    for (ctf_scope scope = 0; scope < CTF_SCOPE_COUNT; scope++) {
        size_t size = strlen(tsdl_scope_paths[scope]);
        if (strncmp(*path, tsdl_scope_paths[scope], size) == 0 && (*path)[size] == '.') {
            location->absolute = true;
            location->origin = scope;
            *path += size + 1;
            return;
        }
    }
    ctf_invalid(parser->builder, location->at, "`%s` is not a field in any scope", *path);
}

static const ctf_location *read_location(tsdl_parser *parser)
{
    ctf_builder *builder = parser->builder;
    ctf_location *location = CTF_NEW(builder, ctf_location);
    location->at = parser->token.at;
    tsdl_keyword first = tsdl_keyword_here(parser);
    bool is_absolute = first == TSDL_TRACE || first == TSDL_STREAM || first == TSDL_EVENT;
    if (first && !is_absolute && first != TSDL_ENV)
        tsdl_expected(parser, "the name of a field");
    const char *path = tsdl_dotted_name(parser, "the name of a field")->text;
    if (is_absolute)
        take_origin(parser, location, &path);

    location->step_count = 1;
    for (const char *dot = path; (dot = strchr(dot, '.')); dot++)
        location->step_count++;
    ctf_check_depth(builder, location->step_count, location->at);
    location->steps = CTF_NEW_ARRAY(builder, ctf_name *, location->step_count);
    for (size_t i = 0; i < location->step_count; i++) {
        size_t size = strcspn(path, ".");
        location->steps[i] = ctf_intern(builder, path, size, location->at);
        path += size + 1;
    }
    const tsdl_binding *member = find_binding(parser, location->steps[0], TSDL_MEMBERS);
    location->home = member ? member->body : 0;
    return location;
}

static dimension read_dimension(tsdl_parser *parser)
{
    dimension read = {.at = parser->token.at};
    if (parser->token.kind == TSDL_WORD)
        read.location = read_location(parser);
    else
        read.length = tsdl_unsigned(parser, tsdl_read_value(parser), "length");
    tsdl_expect(parser, ']');
    return read;
}

static ctf_draft *new_array(tsdl_parser *parser, ctf_draft *element, dimension size)
{
    ctf_builder *builder = parser->builder;
    ctf_draft *array = element->is_character
                           ? ctf_new_draft(builder, UNSPOOL_STRING, size.at)
                           : ctf_new_wrapper(builder, UNSPOOL_ARRAY, element, size.at);
    const ctf_location *location = size.location;
    array->type.length = size.length;
    array->untagged = element->untagged;
    if (location && location->step_count == 2 && location->steps[0]->keyword == TSDL_ENV)
        CTF_PUSH(builder, &parser->env_lengths,
                 (tsdl_env_length){array, location->steps[1], size.at});
    else if (location)
        ctf_set_location(array, location);
    return array;
}

/* The first dimension is the outermost. */
static ctf_draft *read_dimensions(tsdl_parser *parser, ctf_draft *element, size_t parentheses)
{
    while (parentheses && tsdl_accept(parser, ')'))
        parentheses--;
    if (!tsdl_accept(parser, '[')) {
        if (parentheses)
            tsdl_expected(parser, "`)`");
        return element;
    }
    ctf_check_depth(parser->builder, ++parser->depth, parser->token.at);
    dimension size = read_dimension(parser);
    element = read_dimensions(parser, element, parentheses);
    parser->depth--;
    return new_array(parser, element, size);
}

/* `const` and stars are part of an alias's name; without such an alias, `const` is left out. */
static ctf_draft *look_up_alias(tsdl_parser *parser, ctf_name *name, size_t at)
{
    const tsdl_binding *binding = find_binding(parser, name, TSDL_ALIASES);
    if (binding)
        return binding->draft;
    for (const char *word = name->text; *word; word += *word == ' ') {
        size_t size = strcspn(word, " ");
        const ctf_name *part = ctf_intern(parser->builder, word, size, at);
        if (part->keyword != TSDL_CONST)
            tsdl_join(parser, ' ', part->text);
        word += size;
    }
    return look_up(parser, parser->joined.size ? tsdl_joined(parser) : name, TSDL_ALIASES, at);
}

static void join_stars(tsdl_parser *parser)
{
    while (parser->token.kind == '*' || tsdl_keyword_here(parser) == TSDL_CONST) {
        tsdl_join(parser, ' ', parser->token.kind == '*' ? "*" : "const");
        tsdl_advance(parser);
    }
}

/* Reads the stars after a specifier, and gives the type that they name together. */
static ctf_draft *resolve(tsdl_parser *parser, specifier base)
{
    if (parser->token.kind != '*')
        return base.draft ? base.draft : look_up_alias(parser, base.name, base.at);
    if (!base.name)
        ctf_invalid(parser->builder, parser->token.at, "a pointer type needs a `typealias`");
    tsdl_join(parser, ' ', base.name->text);
    join_stars(parser);
    ctf_draft *draft = look_up_alias(parser, tsdl_joined(parser), base.at);
    if (usp_type_is_integer(&draft->type) && !draft->type.label_count) {
        draft = tsdl_copy(parser, draft);
        draft->type.base = 16;
    }
    return draft;
}

/* Without `name`, the declarator is an abstract one. */
static ctf_draft *read_declarator(tsdl_parser *parser, specifier base, ctf_name **name)
{
    ctf_draft *draft = resolve(parser, base);
    size_t parentheses = 0;
    while (tsdl_accept(parser, '('))
        parentheses++;
    if (name && !(*name = optional_identifier(parser)))
        tsdl_expected(parser, "a name");
    draft = read_dimensions(parser, draft, parentheses);
    if (parser->token.kind == ':')
        ctf_refuse(parser->builder, UNSPOOL_ERROR_UNSUPPORTED, parser->token.at,
                   "C bit fields are not supported; give the integer a `size`");
    return draft;
}

static specifier read_specifier(tsdl_parser *parser);

static void read_typedef_names(tsdl_parser *parser, specifier base)
{
    do {
        size_t at = parser->token.at;
        ctf_name *name;
        ctf_draft *draft = read_declarator(parser, base, &name);
        declare(parser, name, TSDL_ALIASES, draft, at);
    } while (tsdl_accept(parser, ','));
    tsdl_expect(parser, ';');
}

static void read_members(tsdl_parser *parser, unspool_kind kind)
{
    specifier base = read_specifier(parser);
    if (base.draft && tsdl_accept(parser, ';'))
        return;
    if (tsdl_keyword_here(parser) == TSDL_TYPEDEF) {
        tsdl_advance(parser);
        read_typedef_names(parser, base);
        return;
    }
    do {
        size_t at = parser->token.at;
        ctf_name *name;
        ctf_draft *draft = read_declarator(parser, base, &name);
        if (draft->untagged)
            ctf_invalid(parser->builder, at, "the variant `%s` has no tag", name->text);
        if (kind == UNSPOOL_STRUCT)
            declare(parser, name, TSDL_MEMBERS, draft, at);
        usp_member member = {.name = name->text + (name->text[0] == '_'), .type = &draft->type};
        ctf_add_member(parser->builder, name, member, at);
    } while (tsdl_accept(parser, ','));
    tsdl_expect(parser, ';');
}

static ctf_draft *read_compound(tsdl_parser *parser, unspool_kind kind)
{
    size_t at = parser->token.at, first = parser->builder->members.count;
    tsdl_outer outer = tsdl_open_body(parser);
    uint32_t body = parser->body;
    while (parser->token.kind != '}')
        if (!tsdl_alias_declaration(parser))
            read_members(parser, kind);
    tsdl_close_body(parser, outer);
    ctf_draft *draft = ctf_new_compound(parser->builder, kind, first, at);
    draft->body = body;
    return draft;
}

/* Reads `align(N)` if it is there, and gives N or 1. */
static uint32_t read_struct_alignment(tsdl_parser *parser)
{
    if (tsdl_keyword_here(parser) != TSDL_ALIGN)
        return 1;
    tsdl_advance(parser);
    tsdl_expect(parser, '(');
    tsdl_value value = tsdl_read_value(parser);
    tsdl_expect(parser, ')');
    uint64_t least = tsdl_unsigned(parser, value, "align");
    return least ? ctf_check_alignment(parser->builder, least, value.at) : 1;
}

static ctf_draft *read_struct(tsdl_parser *parser, ctf_name *name, size_t at)
{
    if (name && parser->token.kind != '{') {
        ctf_draft *draft = look_up(parser, name, TSDL_STRUCTS, at);
        uint32_t align = read_struct_alignment(parser);
        if (align > draft->type.align) {
            draft = tsdl_copy(parser, draft);
            draft->type.align = align;
        }
        return draft;
    }
    ctf_draft *draft = read_compound(parser, UNSPOOL_STRUCT);
    draft->type.align = read_struct_alignment(parser);
    if (name)
        declare(parser, name, TSDL_STRUCTS, draft, at);
    return draft;
}

static ctf_draft *read_variant(tsdl_parser *parser, ctf_name *name, size_t at)
{
    const ctf_location *tag = NULL;
    if (tsdl_accept(parser, '<')) {
        tag = read_location(parser);
        tsdl_expect(parser, '>');
    }
    bool has_body = !name || parser->token.kind == '{';
    ctf_draft *draft = has_body ? read_compound(parser, UNSPOOL_VARIANT)
                                : tsdl_copy(parser, look_up(parser, name, TSDL_VARIANTS, at));
    if (!draft->type.member_count)
        ctf_invalid(parser->builder, at, "this variant has no option");
    if (tag)
        ctf_set_location(draft, tag);
    draft->untagged = !draft->location;
    if (name && has_body)
        declare(parser, name, TSDL_VARIANTS, draft, at);
    return draft;
}

static ctf_draft *read_enum(tsdl_parser *parser, ctf_name *name, size_t at)
{
    const ctf_draft *container;
    if (tsdl_accept(parser, ':'))
        container = tsdl_type(parser);
    else if (name && parser->token.kind != '{')
        return look_up(parser, name, TSDL_ENUMS, at);
    else
        container = look_up(parser, ctf_intern(parser->builder, "int", 3, at), TSDL_ALIASES, at);
    if (!usp_type_is_integer(&container->type))
        ctf_invalid(parser->builder, at, "an enumeration's container must be an integer");
    ctf_draft *draft = tsdl_enumerators(parser, container);
    if (name)
        declare(parser, name, TSDL_ENUMS, draft, at);
    return draft;
}

/* A structure, a variant or an enumeration. */
static specifier read_nameable(tsdl_parser *parser)
{
    specifier read = {.at = parser->token.at};
    const ctf_name *keyword = tsdl_word(parser, "a type");
    ctf_name *name = optional_identifier(parser);
    if (name && parser->token.kind == '*') {
        tsdl_join(parser, ' ', keyword->text);
        tsdl_join(parser, ' ', name->text);
        read.name = tsdl_joined(parser);
        return read;
    }
    ctf_check_depth(parser->builder, ++parser->depth, read.at);
    read.draft = keyword->keyword == TSDL_STRUCT    ? read_struct(parser, name, read.at)
                 : keyword->keyword == TSDL_VARIANT ? read_variant(parser, name, read.at)
                                                    : read_enum(parser, name, read.at);
    parser->depth--;
    return read;
}

static bool at_type_word(const tsdl_parser *parser)
{
    tsdl_keyword keyword = tsdl_keyword_here(parser);
    return keyword == TSDL_C_TYPE || keyword == TSDL_CONST;
}

static ctf_name *read_alias_words(tsdl_parser *parser, bool after_const)
{
    if (!at_identifier(parser) && !at_type_word(parser))
        tsdl_expected(parser, "a type");
    ctf_name *first = tsdl_word(parser, "a type");
    if (!after_const && !at_type_word(parser))
        return first;
    if (after_const)
        tsdl_join(parser, ' ', "const");
    tsdl_join(parser, ' ', first->text);
    while (at_type_word(parser))
        tsdl_join(parser, ' ', tsdl_word(parser, "a type")->text);
    return tsdl_joined(parser);
}

static specifier read_specifier(tsdl_parser *parser)
{
    specifier read = {.at = parser->token.at};
    bool is_const = false;
    for (; tsdl_keyword_here(parser) == TSDL_CONST; tsdl_advance(parser))
        is_const = true;
    switch (tsdl_keyword_here(parser)) {
    case TSDL_STRUCT:
    case TSDL_VARIANT:
    case TSDL_ENUM:
        return read_nameable(parser);
    case TSDL_INTEGER:
        tsdl_advance(parser);
        read.draft = tsdl_integer(parser);
        break;
    case TSDL_FLOATING_POINT:
        tsdl_advance(parser);
        read.draft = tsdl_float(parser);
        break;
    case TSDL_STRING:
        tsdl_advance(parser);
        read.draft = tsdl_string(parser);
        break;
    default:
        read.name = read_alias_words(parser, is_const);
    }
    return read;
}

ctf_draft *tsdl_type(tsdl_parser *parser)
{
    return resolve(parser, read_specifier(parser));
}

static ctf_name *read_alias_name(tsdl_parser *parser)
{
    tsdl_keyword keyword = tsdl_keyword_here(parser);
    if (keyword == TSDL_STRUCT || keyword == TSDL_VARIANT || keyword == TSDL_ENUM)
        tsdl_join(parser, ' ', tsdl_word(parser, "a name")->text);
    if (!at_identifier(parser) && !at_type_word(parser))
        tsdl_expected(parser, "the alias's name");
    while (at_identifier(parser) || at_type_word(parser))
        tsdl_join(parser, ' ', tsdl_word(parser, "a name")->text);
    join_stars(parser);
    return tsdl_joined(parser);
}

bool tsdl_alias_declaration(tsdl_parser *parser)
{
    tsdl_keyword keyword = tsdl_keyword_here(parser);
    if (keyword != TSDL_TYPEDEF && keyword != TSDL_TYPEALIAS)
        return false;
    tsdl_advance(parser);
    specifier base = read_specifier(parser);
    if (keyword == TSDL_TYPEDEF) {
        read_typedef_names(parser, base);
        return true;
    }
    ctf_draft *draft = read_declarator(parser, base, NULL);
    if (!tsdl_accept(parser, TSDL_TYPE_ASSIGN))
        tsdl_expected(parser, "`:=`");
    size_t at = parser->token.at;
    declare(parser, read_alias_name(parser), TSDL_ALIASES, draft, at);
    tsdl_expect(parser, ';');
    return true;
}

void tsdl_type_declaration(tsdl_parser *parser)
{
    for (;;) {
        specifier base = read_specifier(parser);
        tsdl_keyword keyword = tsdl_keyword_here(parser);
        if (keyword == TSDL_TYPEDEF) {
            tsdl_advance(parser);
            read_typedef_names(parser, base);
            return;
        }
        resolve(parser, base);
        if (keyword != TSDL_STRUCT && keyword != TSDL_VARIANT && keyword != TSDL_ENUM)
            break;
    }
    tsdl_expect(parser, ';');
}
