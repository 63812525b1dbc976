"""LIBSVM's sparse text. A value that is not listed is 0."""

import numpy as np
from sklearn.datasets import load_svmlight_file

from doubleloop.data.sheet import Sheet, Source, numbers, unreadable
from doubleloop.spec.labels import label_of


def read_libsvm(source: Source) -> Sheet:
    """The dense sheet of a LIBSVM file: its label, or a 0/1 column for each of several, and then the features."""
    # scikit-learn splits lines only at \n.
    copy = source.scratch / "libsvm"
    with source.path.open(encoding="utf-8") as text, copy.open("w", encoding="utf-8") as out:
        out.writelines(text)
    try:
        x, labels = load_svmlight_file(str(copy), multilabel=True)
        distinct = sorted({label for row in labels for label in row})
        several = any(len(row) != 1 for row in labels)
        names = [f"label_{label_of(label)}" for label in distinct] if several else ["label"]
    except (ValueError, OverflowError) as error:
        raise unreadable(f"The file is not valid LIBSVM ({str(error)[:200]}). Correct it, or give format.") from None
    source.limits.check_shape(x.shape[0], x.shape[1] + len(names))
    targets = [[float(label in row) for row in labels] for label in distinct] if several else [[r[0] for r in labels]]
    columns = [*map(np.array, targets), *x.toarray(order="F").T]
    return Sheet([*names, *[""] * x.shape[1]], list(map(numbers, columns)), row_names=False)
