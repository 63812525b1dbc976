"""`python -m doubleloop_worker.training.shortcuts` compiles the kernels, so that the first start need not."""

from doubleloop.learners.libraries import installed_version
from doubleloop_worker.training.shortcuts.guards import check_optional_kernels, warm_kernels

if __name__ == "__main__":
    kernels = warm_kernels()
    if installed_version("scikit-survival"):
        kernels |= check_optional_kernels()
    print(f"{sum(kernels.values())} of {len(kernels)} kernels agree with their libraries here, and will be used.")
