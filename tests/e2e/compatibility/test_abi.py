"""Today's plugin headers against those of each release."""

import shutil

import pytest

from compatibility import FIRST_RELEASE, RELEASES, abi
from support import ROOT


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_the_headers_keep_all_that_was_released(release):
    assert not (complaints := abi.breaks(release / "include", ROOT / "include")), complaints


def test_todays_headers_can_be_frozen():
    assert not (complaints := abi.breaks(ROOT / "include", ROOT / "include")), complaints


def breaks_after_edit(folder, header, old, new):
    shutil.copytree(FIRST_RELEASE / "include", folder, dirs_exist_ok=True)
    path = folder / "tiebeam" / header
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return abi.breaks(FIRST_RELEASE / "include", folder)


@pytest.mark.parametrize(
    ("header", "old", "new", "complaint"),
    [
        (
            "host.h",
            "    void (*log)",
            "void (*more)(void);\nvoid (*log)",
            "tb_host_calls.log moved",
        ),
        (
            "context.h",
            "(*claim)(tb_context *, int64_t",
            "(*claim)(tb_context *, int32_t",
            "claim changed type",
        ),
        ("dofn.h", "uint32_t watermark;", "int32_t watermark;", "tb_dofn.watermark changed type"),
        ("dofn.h", "bool indivisible;", "", "indivisible"),
        ("graph.h", "bool finalizes;", "bool finalizes; bool more;", "more lies within the old"),
        (
            "plugin.h",
            "uint32_t version;",
            "uint32_t version; int more;",
            "more lies within the old",
        ),
        ("graph.h", "uint32_t clock;", "uint32_t clock; void *more;", "tb_timer_spec changed size"),
        ("error.h", "message[2048]", "message[4096]", "tb_error changed size"),
        ("error.h", "TB_IO = 5", "TB_IO = 9", "TB_IO changed"),
        ("error.h", "typedef int32_t tb_status", "typedef uint32_t tb_status", "tb_status"),
        ("error.h", "#define TB_TRY", "#define TB_CHECK", "TB_TRY is gone"),
        ("context.h", "ENDLESS INT64_MAX", "ENDLESS -1", "TB_RANGE_ENDLESS changed"),
        ("function.h", '"function"', '"scalar"', "TB_FUNCTION changed"),
        ("plugin.h", "TB_ABI_MAJOR 1", "TB_ABI_MAJOR 2", "TB_ABI_MAJOR changed"),
        ("state.h", "tb_timer_clear", "tb_timer_cancel", "tb_timer_clear"),
        ("test.h", "size_t count);", "int count);", "tb_test_stop_after changed type"),
    ],
)
def test_a_break_is_caught(tmp_path, header, old, new, complaint):
    assert complaint in breaks_after_edit(tmp_path, header, old, new)


@pytest.mark.parametrize(
    ("header", "old", "new"),
    [
        ("host.h", "} tb_host_calls;", "void (*more)(void);\n} tb_host_calls;"),
        ("graph.h", "bool finalizes;", "bool finalizes; void *more;"),
        ("error.h", "TB_INTERNAL = 8,", "TB_INTERNAL = 8, TB_MORE = 9,"),
        ("plugin.h", "TB_ABI_MINOR ", "TB_ABI_MINOR 1"),
    ],
)
def test_an_addition_is_allowed(tmp_path, header, old, new):
    assert breaks_after_edit(tmp_path, header, old, new) == ""
