"""pyarrow's arrays as columns of cells."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from facestore.formats.tables.columns import Column


def from_arrow(array: Any) -> Column:
    """Floats and lists of one length as numpy arrays, which is quick; all else as Python values, which is exact."""
    if isinstance(array, pa.ExtensionArray) and array.type.extension_name != "arrow.uuid":
        array = array.storage
    if pa.types.is_floating(array.type):
        if array.null_count:
            return np.ma.array(array.to_numpy(zero_copy_only=False), mask=np.asarray(array.is_null()))
        return np.from_dlpack(array)  # to_numpy would spend time importing pandas, where it is installed
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", array.type.tz), safe=False).to_pylist()
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        if pa.types.is_floating(array.type.value_type) and not array.null_count and len(array):
            lengths = np.from_dlpack(pc.list_value_length(array))
            if (lengths == lengths[0]).all():
                return np.ma.filled(from_arrow(array.flatten()), np.nan).reshape(len(array), lengths[0])
        return list(array.to_numpy(zero_copy_only=False))
    return array.to_pylist()
