#include "report/advice/advice.h"

#include <string.h>

const mt_advice *mt_advice_for(const char *id, mt_framework framework)
{
    static const mt_advice *const tables[] = {mt_pinning_advice, mt_copy_advice,
                                              mt_wait_advice,    mt_allocation_advice,
                                              mt_managed_advice, NULL};
    for (size_t i = 0; tables[i]; i++) {
        for (const mt_advice *row = tables[i]; row->id; row++) {
            if ((row->frameworks >> framework & 1) && strcmp(row->id, id) == 0)
                return row;
        }
    }
    return NULL;
}
