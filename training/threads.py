"""The threads that fitting runs on."""

import cv2
import torch


def use_one_thread() -> None:
    """Limit torch and OpenCV. More threads gain nothing here, and make the rounding vary."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
