/* libdw's own lookups need .debug_aranges, which clang leaves out, and walk a whole unit for each
 * address. So units, the functions of each unit used, and what lies in each scope used are indexed
 * here. */
#include "report/symbols/lines.h"

#include "report/symbols/demangle.h"
#include "report/text.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Dwarf_Addr low;
    Dwarf_Addr high;
    Dwarf_Addr reach; /* the highest `high` of this range and those that sort before it */
    size_t position;  /* in the DWARF */
    Dwarf_Die die;
} range;

typedef MT_ARRAY(range) range_list;
typedef MT_ARRAY(Dwarf_Die) die_list;

struct mt_lines {
    range_list units;
    mt_map functions; /* a range_list for each unit used so far */
    mt_map children;  /* likewise for each function, block or inlined call */
};

static void add_ranges(range_list *list, Dwarf_Die *die)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr low = 0;
    Dwarf_Addr high = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;) {
        /* The linker leaves the functions that it discarded at address 0. */
        if (low != 0)
            *MT_PUSH(list) = (range){low, high, .die = *die};
    }
}

static int by_low(const void *left, const void *right)
{
    const range *a = left;
    const range *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

static void sort_ranges(range_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        list->items[i].position = i;
    if (list->count)
        qsort(list->items, list->count, sizeof(range), by_low);
    for (size_t i = 0; i < list->count; i++)
        list->items[i].reach = MT_MAX(list->items[i].high, i ? list->items[i - 1].reach : 0);
}

/* Ranges overlap where the linker folded identical functions. The first in the DWARF then wins. */
static Dwarf_Die *find_range(range_list *list, uint64_t address)
{
    size_t begun = 0; /* how many start by the address */
    for (size_t end = list->count; begun < end;) {
        size_t middle = (begun + end) / 2;
        if (list->items[middle].low <= address)
            begun = middle + 1;
        else
            end = middle;
    }
    range *first = NULL;
    while (begun > 0 && list->items[begun - 1].reach > address) {
        range *each = &list->items[--begun];
        if (address < each->high && (!first || each->position < first->position))
            first = each;
    }
    return first ? &first->die : NULL;
}

mt_lines *mt_lines_new(Dwarf *dwarf)
{
    mt_lines *lines = mt_allocate(sizeof *lines);
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        add_ranges(&lines->units, &die);
    sort_ranges(&lines->units);
    return lines;
}

static void free_ranges(void *list)
{
    free(((range_list *)list)->items);
    free(list);
}

void mt_lines_free(mt_lines *lines)
{
    if (!lines)
        return;
    mt_map_clear(&lines->functions, free_ranges);
    mt_map_clear(&lines->children, free_ranges);
    free(lines->units.items);
    free(lines);
}

/* Functions sit at any depth: in namespaces, in classes, and as lambdas in other functions. */
static range_list *index_functions(Dwarf_Die *unit)
{
    range_list *functions = mt_allocate(sizeof *functions);
    die_list pending = {0};
    Dwarf_Die split = {0}; /* of -gsplit-dwarf */
    dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    *MT_PUSH(&pending) = split.addr ? split : *unit;
    while (pending.count) {
        Dwarf_Die die = pending.items[--pending.count];
        for (int end = dwarf_child(&die, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
            int tag = dwarf_tag(&die);
            if (tag == DW_TAG_subprogram)
                add_ranges(functions, &die);
            if (tag != DW_TAG_inlined_subroutine && dwarf_haschildren(&die) > 0)
                *MT_PUSH(&pending) = die;
        }
    }
    free(pending.items);
    sort_ranges(functions);
    return functions;
}

static range_list *children_of(mt_lines *lines, Dwarf_Die *scope)
{
    range_list *children = mt_map_get(&lines->children, (uintptr_t)scope->addr);
    if (children)
        return children;
    children = mt_map_obtain(&lines->children, (uintptr_t)scope->addr, sizeof *children);
    Dwarf_Die die;
    for (int end = dwarf_child(scope, &die); end == 0; end = dwarf_siblingof(&die, &die))
        add_ranges(children, &die);
    sort_ranges(children);
    return children;
}

/* The function at the address, then those inlined into it, outermost first. */
static die_list find_functions(mt_lines *lines, Dwarf_Die *unit, uint64_t address)
{
    range_list *functions = mt_map_get(&lines->functions, (uintptr_t)unit->cu);
    if (!functions) {
        functions = index_functions(unit);
        mt_map_put(&lines->functions, (uintptr_t)unit->cu, functions);
    }
    die_list chain = {0};
    Dwarf_Die *outermost = find_range(functions, address);
    if (!outermost)
        return chain;
    *MT_PUSH(&chain) = *outermost;
    for (Dwarf_Die *scope = outermost; (scope = find_range(children_of(lines, scope), address));) {
        if (dwarf_tag(scope) == DW_TAG_inlined_subroutine)
            *MT_PUSH(&chain) = *scope;
    }
    return chain;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint64_t number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static char *function_name(Dwarf_Die *function)
{
    const char *name = text_attribute(function, DW_AT_linkage_name);
    if (!name)
        name = text_attribute(function, DW_AT_name);
    return mt_demangle(name ? name : "");
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    if (!file || file[0] == '/' || !folder || folder[0] != '/')
        return mt_valid_utf8(file ? file : "");
    char *path = mt_format("%s/%s", folder, file + (strncmp(file, "./", 2) == 0 ? 2 : 0));
    char *valid = mt_valid_utf8(path);
    free(path);
    return valid;
}

static const char *call_file(Dwarf_Die *inlined)
{
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (!dwarf_diecu(inlined, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL);
}

void mt_lines_scopes(mt_lines *lines, uint64_t address, mt_scope_list *scopes)
{
    Dwarf_Die *unit = find_range(&lines->units, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
    int row_line = 0;
    if (!row || dwarf_lineno(row, &row_line) != 0)
        return;
    const char *file = dwarf_linesrc(row, NULL, NULL);
    uint64_t line = (uint64_t)MT_MAX(row_line, 0);

    die_list chain = find_functions(lines, unit, address);
    if (chain.count == 0)
        *MT_PUSH(scopes) = (mt_scope){full_path(unit, file), line, mt_demangle("")};
    for (size_t i = chain.count; i-- > 0;) {
        Dwarf_Die *function = &chain.items[i];
        *MT_PUSH(scopes) = (mt_scope){full_path(unit, file), line, function_name(function)};
        file = call_file(function);
        line = number_attribute(function, DW_AT_call_line);
    }
    free(chain.items);
}
