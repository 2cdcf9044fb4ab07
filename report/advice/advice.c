#include "report/advice/advice.h"

#include <string.h>

#define BOOST_PREFIX "boost-"

const mt_advice *mt_advice_for(const char *id, mt_framework framework)
{
    static const mt_advice *const tables[] = {mt_pinning_advice,
                                              mt_copy_advice,
                                              mt_wait_advice,
                                              mt_allocation_advice,
                                              mt_managed_advice,
                                              mt_boost_advice,
                                              NULL};
    for (size_t i = 0; tables[i]; i++) {
        for (const mt_advice *row = tables[i]; row->id; row++) {
            if ((row->frameworks >> framework & 1) && strcmp(row->id, id) == 0)
                return row;
        }
    }
    return NULL;
}

bool mt_advice_is_boost(const mt_advice *advice)
{
    return strncmp(advice->id, BOOST_PREFIX, strlen(BOOST_PREFIX)) == 0;
}

const char *mt_advice_remedy(const mt_advice *advice)
{
    static const struct {
        const char *id, *remedy;
    } settings[] = {{"huge-heap", "huge-pages"},
                    {"keep-heap", "keep-heap"},
                    {"load-eagerly", "eager-loading"},
                    {"bind-to-node", "numa"},
                    {0}};
    for (size_t i = 0; settings[i].id; i++) {
        if (strcmp(advice->id, settings[i].id) == 0)
            return settings[i].remedy;
    }
    return mt_advice_is_boost(advice) ? advice->id + strlen(BOOST_PREFIX) : NULL;
}
