import support
from shims.contract import ConstructionContract
from shims.jobs import JobContract
from shims.programs import build


class TestConstruction(ConstructionContract):
    def test_wrong_struct_is_answered_with_one_that_fits(self, sdk):
        schema = 'id BIGINT NOT NULL, "unit price" DECIMAL(9,2), seen_on DATE NOT NULL'
        assert sdk.refusal("wrong_struct", schema) == (
            "read_csv: output 'output' does not fit main.item. This struct would:\n\n"
            "type item struct {\n"
            '\tId        int64            `beam:"id"`\n'
            '\tUnitPrice *tiebeam.Decimal `beam:"unit price"`\n'
            '\tSeenOn    tiebeam.Date     `beam:"seen_on"`\n'
            "}"
        )

    def test_struct_must_agree_on_nulls(self, sdk):
        assert "Id   *int64" in sdk.refusal("wrong_struct", "id BIGINT, name STRING")

    def test_opaque_rows_cannot_pass_through_go(self, sdk):
        (sdk.folder / "in.txt").touch()
        assert "declare a struct" in sdk.refusal("lost_schema", "in.txt")


class TestJobs(JobContract):
    def test_kvs_need_their_type_declared(self, sdk, endpoints, model_plugin):
        rows = sdk.rows("scenarios", "pairs", "kv", on=endpoints("prism"), plugin=model_plugin)
        assert rows == ["key -2"]
        message = sdk.refusal("pairs", "string", plugin=model_plugin)
        assert "holds kv<string_utf8, varint>, which string does not fit" in message


def test_unit_tests_of_the_shim():
    build(support.require_tool("go"), "test", ".", cwd=support.ROOT / "sdk-shims/go")


def test_stock_go_gets_no_smallint_since_it_would_misread_it(sdk, endpoints, service):
    done = sdk.run("stock", service.address, "smallint", on=endpoints("prism"), status=1)
    assert "Beam's Go SDK encodes a SMALLINT (int16) unlike every other SDK" in done.stderr
