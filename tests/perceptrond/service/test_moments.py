import pkgutil

import pytest

from tests.support import moments


@pytest.mark.parametrize("name", [name for name in vars(moments) if name.isupper()])
def test_each_moment_of_an_accident_is_a_function(name):
    assert callable(pkgutil.resolve_name(f"perceptrond.{getattr(moments, name)}"))
