"""Python's values as rows: their types, how those are found, and the steps that convert them.

The modules that workers run import no other part of the package, and travel with the pipeline. So
a worker needs only Beam.
"""

from apache_beam.internal.cloudpickle import cloudpickle

from tiebeam.rows import batch_fn, frames, row_fn, schema, values

for _module in (batch_fn, frames, row_fn, schema, values):
    cloudpickle.register_pickle_by_value(_module)
