"""A shop's nightly report, from eleven CSV files to one, in the SQL of nightly.sql.

python examples/nightly_data.py data
python examples/python/nightly.py data --zone Asia/Tokyo [Beam's pipeline options]
"""

import argparse
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

import tiebeam


def main() -> None:
    parser = argparse.ArgumentParser(description="Revenue by day, region and category.")
    parser.add_argument("folder", type=Path, help="holds the input, and gets report-*.csv")
    parser.add_argument("--zone", default="America/New_York", help="where days begin and end")
    parser.add_argument("--since", default="2031-03-08", help="the first day to report")
    args, beam_arguments = parser.parse_known_args()

    sql = Path(__file__).with_suffix(".sql").read_text()
    values = {"folder": str(args.folder.absolute()), "zone": args.zone, "since": args.since}
    with beam.Pipeline(options=PipelineOptions(beam_arguments)) as pipeline:
        report = pipeline | tiebeam.Query(sql, parameters=values)
        report | tiebeam.WriteCsv(args.folder / "report", overwrite=True)


if __name__ == "__main__":
    main()
