import os


def cap_threads() -> None:
    """Before NumPy or torch is imported, here and in the processes started from here.

    Thread pools that spin while they wait make training many times slower when the cores are shared.
    """
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
