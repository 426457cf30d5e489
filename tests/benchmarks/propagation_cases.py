"""The clips and stacks on which propagation is measured, and its rivals."""

from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import measure

from scribblecut.core import BACKGROUND, read_image, segment
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL

OBJECTS = 5  # of each stack: its largest
ONLY_CLASS = {"tissue": 3}  # its other classes are networks, and not objects


class Case(NamedTuple):
    group: str
    name: str
    pictures: list
    truth: np.ndarray  # (pages, H, W) bool
    slices: bool


def clips(data, kind):
    for folder in sorted((data / kind).iterdir()):
        pictures = [read_image(path) for path in sorted((folder / "images").iterdir())]
        truth = np.stack([Image.open(path) for path in sorted((folder / "truth").iterdir())])
        yield Case(folder.name, folder.name, pictures, truth > 0, False)


def stacks(data):
    """One case for each object. Of a hyperstack, the slices of its first moment."""
    for path in sorted((data / "stacks/images").iterdir()):
        axis, count = read_image(path).axes[-1]
        pictures = [read_image(path, page) for page in range(count)]
        truth = tifffile.imread(data / "stacks/truth" / path.name)
        truth = truth.reshape(-1, *pictures[0].shape)[:count]
        truth = truth == ONLY_CLASS[path.stem] if path.stem in ONLY_CLASS else truth
        objects = linked(truth) if axis == "T" else measure.label(truth, connectivity=1)
        volumes = np.bincount(objects.ravel())[1:]
        for rank, index in enumerate(np.argsort(-volumes, kind="stable")[:OBJECTS]):
            if volumes[index] > volumes.max() / 100:  # and not a stray voxel
                name = f"{path.stem}-{rank}"
                yield Case(path.stem, name, pictures, objects == index + 1, axis != "T")


def linked(frames):
    """Tracks from frames that are numbered one by one: mutual largest overlaps are linked."""
    tracks = [frames[0].astype(int)]
    for frame in frames[1:]:
        overlap = np.zeros((tracks[0].max() + 1, int(frame.max()) + 1))
        np.add.at(overlap, (tracks[-1], frame), 1)
        overlap[0] = overlap[:, 0] = 0
        parents = overlap.argmax(axis=0)
        tracks.append((parents * (overlap.argmax(axis=1)[parents] == range(len(parents))))[frame])
    return np.stack(tracks)


def signed_distances(case, keys):
    """Linear interpolation. Towards an empty key page, the object shrinks evenly to nothing."""
    masks = case.truth.copy()
    for first, last in pairwise(keys):
        ends = [signed_distance(mask) for mask in case.truth[[first, last]] if mask.any()]
        if len(ends) == 1:
            ends.insert(int(case.truth[first].any()), ends[0] - ends[0].max())
        for page in range(first + 1, last):
            share = (page - first) / (last - first)
            masks[page] = bool(ends) and (1 - share) * ends[0] + share * ends[1] > 0
    return masks


def signed_distance(mask):
    return ndimage.distance_transform_edt(mask) - ndimage.distance_transform_edt(~mask)


def flow_and_strokes(case, keys):
    """OpenCV's optical flow, then the mask's core and a ring outside it as strokes."""
    import cv2

    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = [cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY) for picture in case.pictures]
    masks, places = [case.truth[0]], np.indices(greys[0].shape)[::-1].transpose(1, 2, 0)
    for (before, now), picture in zip(pairwise(greys), case.pictures[1:], strict=True):
        sources = (places + flow.calc(now, before, None)).astype(np.float32)
        depth = signed_distance(cv2.remap(np.uint8(masks[-1]), sources, None, 0) > 0)
        margin = 0.25 * depth.max()
        strokes = (depth > margin) + BACKGROUND * ((depth < -margin) & (depth > -2 * margin))
        masks.append(segment(picture, strokes) > 0)
    return np.stack(masks)


@cache
def video_model(side, memories):
    """transformers' model. It is as published at side 1024 with seven memories."""
    from transformers import Sam2VideoConfig, Sam2VideoModel

    folder = model_folder(DEFAULT_MODEL)
    config = Sam2VideoConfig.from_pretrained(folder)
    config.image_size = config.prompt_encoder_config.image_size = side
    config.memory_attention_rope_feat_sizes = [side // 16] * 2
    config.vision_config.backbone_feature_sizes = [[side // step] * 2 for step in (4, 8, 16)]
    model = Sam2VideoModel.from_pretrained(folder, config=config).eval()
    # The last code is that of key pages, and the others are by age.
    codes = model.memory_temporal_positional_encoding
    codes.data, model.num_maskmem = codes.data[[*range(memories - 1), -1]], memories
    return model


@lru_cache(maxsize=1)
def _encodings(group, side):
    """Shared by the objects of one stack."""
    return {}


def transformers_masks(case, keys, side=1024, memories=7):
    """Forwards and backwards from one key page."""
    import torch
    from torch.nn.functional import interpolate
    from transformers import Sam2VideoInferenceSession

    def resized(planes, shape):
        return interpolate(planes.float(), shape, mode="bilinear", antialias=True)

    model, (key,), shape = video_model(side, memories), keys, case.truth.shape[1:]
    pages = np.stack([np.atleast_3d(picture.pixels) for picture in case.pictures])
    low, high = (0, 255) if pages.dtype == np.uint8 else np.percentile(pages, [0.5, 99.5])
    video = torch.tensor((pages - np.float32(low)) / (high - low)).clip(0, 1).permute(0, 3, 1, 2)
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    video = (resized(video, (side, side)) - mean) / spread
    session = Sam2VideoInferenceSession(video, *shape, dtype=torch.float32)
    if case.name != case.group:
        known = _encodings(case.group, side)
        session.cache.cache_vision_features = known.__setitem__
        session.cache.get_vision_features = known.get
    given = resized(torch.tensor(case.truth[key])[None, None], (side, side)) >= 0.5
    session.add_mask_inputs(session.obj_id_to_idx(1), key, given.float())
    session.obj_with_new_inputs = [1]
    masks = case.truth.copy()
    with torch.inference_mode():
        for reverse in (False, True):
            for found in model.propagate_in_video_iterator(session, key, reverse=reverse):
                if found.frame_idx != key:
                    masks[found.frame_idx] = resized(found.pred_masks, shape)[0, 0].numpy() > 0
    return masks
