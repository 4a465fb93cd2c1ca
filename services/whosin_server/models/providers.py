"""Opening a graph on the chosen execution provider, and on no other."""

from pathlib import Path

import onnxruntime

from whosin.errors import FailedPreconditionError

CPU = "CPUExecutionProvider"

_CUDA = "CUDAExecutionProvider"
_ERRORS_ONLY = 3
_HEAVY_OPERATIONS = ("Conv", "Gemm", "MatMul")
"""The rest may stay on the CPU, where ONNX Runtime keeps arithmetic on shapes on purpose."""


def require(provider: str) -> None:
    available = onnxruntime.get_available_providers()
    if provider not in available:
        raise _unusable(
            provider,
            f"this ONNX Runtime has only {', '.join(available)}. For {_CUDA}, "
            "install onnxruntime-gpu in place of onnxruntime",
        )
    if provider == _CUDA:
        onnxruntime.preload_dlls()  # finds CUDA and cuDNN where pip puts them


def open_session(graph: Path | bytes, provider: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    if provider == CPU:
        # A plan for each size of picture spreads the work over more memory than the caches hold.
        options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(graph, options, providers=[CPU])
    # Left to itself, ONNX Runtime goes on with the CPU when a provider cannot start or run a node.
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    try:
        session = onnxruntime.InferenceSession(graph, options, [provider], enable_fallback=0)
    except Exception as error:  # its errors share no class
        raise _unusable(provider, str(error).strip()) from error
    if left := _heavy_work_on_cpu(session):
        raise _unusable(
            provider,
            f"it would leave {', '.join(sorted(left))} to the CPU. "
            "Are its device, driver and libraries there?",
        )
    return session


def _heavy_work_on_cpu(session: onnxruntime.InferenceSession) -> set[str]:
    return {
        node.op_type
        for part in session.get_provider_graph_assignment_info()
        for node in part.get_nodes()
        if part.ep_name == CPU and any(kind in node.op_type for kind in _HEAVY_OPERATIONS)
    }


def _unusable(provider: str, cause: str) -> FailedPreconditionError:
    return FailedPreconditionError(
        f"Cannot run the models on {provider}: {cause}", reason="PROVIDER_MISSING"
    )
