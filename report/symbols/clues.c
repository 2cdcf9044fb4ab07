#include "report/symbols/clues.h"

#include "report/containers.h"
#include "report/symbols/patterns.h"

typedef struct {
    mt_frame_clues clues;
    const char *files; /* patterns for a Python frame's file; NULL for a native frame */
    const char *functions;
} clue_rule;

/* Each of PyTorch's clues has a pattern for an exported function, such as at::_ops::item::call,
 * because a stripped build has no names for the others. torch.profiler's operators count as
 * native frames, with names such as aten::item. */
static const clue_rule clue_rules[] = {
    /* When a tensor is strided or changes type, PyTorch's copy_ makes a contiguous temporary and
     * calls itself on that. The function that decides this has returned by then. */
    {{.if_nested = MT_CLUE_TEMPORARY}, NULL, "at::native::copy_ aten::copy_"},

    {{.alone = MT_CLUE_EMPTY_CACHE},
     NULL,
     "c10::*::emptyCache at::*emptyCache THCPModule_*mptyCache"},
    {{.alone = MT_CLUE_EMPTY_CACHE},
     "*/torch/cuda/memory.py */torch/accelerator/memory.py",
     "empty_cache"},
    {{.alone = MT_CLUE_EMPTY_CACHE}, NULL, "__pyx_*cupy*free_all_blocks*"},

    {{.alone = MT_CLUE_WEIGHTS},
     "*/torch/nn/modules/module.py",
     "_apply load_state_dict _load_from_state_dict"},
    /* Accelerate's hooks also move a layer's inputs, but only weights pass through this. */
    {{.alone = MT_CLUE_WEIGHTS}, "*/accelerate/utils/modeling.py", "set_module_tensor_to_device"},
    {{.alone = MT_CLUE_WEIGHTS}, "*/transformers/modeling_utils.py", "from_pretrained"},

    {{.alone = MT_CLUE_FROM_LIST},
     NULL,
     "torch::utils::*internal_new_from_data torch::utils::tensor_ctor torch::utils::as_tensor "
     "torch::utils::new_tensor"},

    {{.alone = MT_CLUE_SCALAR},
     NULL,
     "at::native::_local_scalar_dense* at::_ops::_local_scalar_dense::* at::_ops::item::* "
     "aten::_local_scalar_dense"},
    {{.alone = MT_CLUE_SCALAR},
     NULL,
     "__pyx_*cupy*ndarray*[0-9_]item __pyx_*cupy*ndarray*__float__ __pyx_*cupy*ndarray*__int__ "
     "__pyx_*cupy*ndarray*__bool__ __pyx_*cupy*ndarray*__nonzero__"},
    {{.alone = MT_CLUE_SCALAR}, "*/jax/_src/array.py", "__float__ __int__ __bool__ __index__"},
    {{.alone = MT_CLUE_SCALAR}, "*/jax/_src/numpy/array_methods.py", "_item"},

    /* Indexing with a mask and torch.where(condition) both call nonzero. */
    {{.alone = MT_CLUE_INDEX},
     NULL,
     "at::native::nonzero_cuda* at::native::nonzero_out_cuda at::_ops::nonzero::* "
     "at::_ops::masked_select::* at::_ops::_unique* at::_ops::unique_* "
     "at::_ops::repeat_interleave_Tensor::* at::_ops::bincount::* "
     "aten::nonzero aten::masked_select aten::_unique* aten::unique_* aten::repeat_interleave "
     "aten::bincount"},
    {{.alone = MT_CLUE_INDEX}, "*/cupy/_sorting/search.py", "nonzero flatnonzero argwhere"},
    {{.alone = MT_CLUE_INDEX}, "*/cupy/_manipulation/add_remove.py", "unique"},
    {{.alone = MT_CLUE_INDEX}, NULL, "__pyx_*cupy*_prepare_mask_indexing_single"},

    {{.alone = MT_CLUE_ASARRAY}, "*/cupy/_creation/from_data.py", "array asarray asanyarray"},
};

mt_frame_clues mt_clues_of_frame(const mt_frame *frame)
{
    mt_frame_clues found = {0};
    for (size_t i = 0; i < MT_COUNT_OF(clue_rules); i++) {
        const clue_rule *rule = &clue_rules[i];
        bool in_file = rule->files ? frame->python && mt_matches_any(rule->files, frame->file)
                                   : !frame->python;
        if (in_file && mt_matches_any(rule->functions, frame->function)) {
            found.alone |= rule->clues.alone;
            found.if_nested |= rule->clues.if_nested;
        }
    }
    return found;
}
