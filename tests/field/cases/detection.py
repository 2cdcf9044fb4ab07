# Mask R-CNN inference. torchvision reads each coordinate of each box from the GPU, many times over,
# while it pastes the masks. `boxes_once` replaces that function with one that downloads all the
# boxes first, which also spares the tiny kernels that worked on single coordinates.
#
# expect rule: hidden-sync
# expect gain: boxes_once
# expect fix: library-reads boxes_once
# expect says: roi_heads\.py
import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn, roi_heads, transform

SIDE = 640

torch.manual_seed(0)
model = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None, box_score_thresh=0.0,
                              min_size=SIDE, max_size=SIDE).eval().to("cuda")
images = [torch.rand(3, SIDE, SIDE) for _ in range(4)]


def paste_with_boxes_on_host(masks, boxes, image_shape, padding=1):
    if len(masks) == 0:
        return masks.new_empty((0, 1, *image_shape))
    padded, scale = roi_heads.expand_masks(masks, padding)
    corners = roi_heads.expand_boxes(boxes, scale).long().tolist()
    return torch.stack([roi_heads.paste_mask_in_image(mask, box, *image_shape)
                        for mask, box in zip(padded[:, 0], corners)]).unsqueeze(1)


@torch.no_grad()
def case(run):
    transform.paste_masks_in_image = (paste_with_boxes_on_host if run.form_is("boxes_once")
                                      else roi_heads.paste_masks_in_image)
    sums = []
    with run.timed():
        for image in images:  # The warm-up takes them all, since each gives other shapes.
            found, = model([image.to("cuda")])  # site: cause
            sums += [found["boxes"].cpu().sum(), found["masks"].sum()]
    return [float(value) for value in sums]
