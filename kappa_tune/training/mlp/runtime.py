"""Start TensorFlow for a worker: one CPU thread, and no log output."""

import gc
import logging
import os
import sys

_XLA_FLAGS = (
    "--xla_cpu_prefer_vector_width=512",
    "--xla_cpu_multi_thread_eigen=false",
    # Only matmuls go to the kernel library. Small reductions are faster fused with their inputs.
    "--xla_cpu_experimental_ynn_fusion_type=individual_dot",
    "--xla_cpu_copy_insertion_use_region_analysis=true",  # else each step copies the weights
)


def start_tensorflow() -> None:
    """Call before anything imports TensorFlow, which reads these settings only once."""
    os.environ.update(
        CUDA_VISIBLE_DEVICES="-1",
        ENABLE_RUNTIME_UPTIME_TELEMETRY="0",
        KERAS_HOME=os.devnull,  # TensorFlow would write a settings file to HOME
        TF_CPP_MIN_LOG_LEVEL="3",
        TF_ENABLE_ONEDNN_OPTS="0",  # its default, and with it the rounding, depends on the CPU
        TF_NUM_INTEROP_THREADS="1",
        TF_NUM_INTRAOP_THREADS="1",
        XLA_FLAGS=" ".join(_XLA_FLAGS),
    )
    # TensorFlow would import Keras, which we do not use: that takes seconds.
    sys.modules.setdefault("keras", None)  # type: ignore[arg-type]
    gc.disable()  # garbage collection would take a fifth of the import time
    import tensorflow  # noqa: F401

    gc.freeze()
    gc.enable()

    logging.getLogger("tensorflow").setLevel(logging.ERROR)
