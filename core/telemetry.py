"""Switching off the usage reports that some dependencies send to their makers by default."""

import os
import sys

# Each library reads its variable once, as it starts. Child processes inherit them.
_OPT_OUTS = {
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime: events and a device id, sent to Microsoft
    "HF_HUB_DISABLE_TELEMETRY": "1",  # huggingface_hub and transformers: what else is installed
    "HF_XET_TELEMETRY_ENABLED": "0",  # the hub's download client: statistics of each transfer
}


def turn_off_telemetry() -> None:
    """Opt this process and its children out, without importing any of the libraries.

    A library that the host program has imported already has read its variable, so it is told
    directly. That cannot take back the event that ONNX Runtime sends as it starts.
    """
    os.environ.update(_OPT_OUTS)
    # Either module may still be half imported on another thread, and so lack its names.
    if disable := getattr(sys.modules.get("onnxruntime"), "disable_telemetry_events", None):
        disable()
    if constants := sys.modules.get("huggingface_hub.constants"):
        vars(constants)["HF_HUB_DISABLE_TELEMETRY"] = True
