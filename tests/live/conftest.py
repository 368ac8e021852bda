import pytest
from live_support import Device, plant_file


@pytest.fixture
def device():
    with Device() as served:
        yield served


@pytest.fixture
def describe(device, tmp_path):
    """Write and read a plant file for the device."""
    return lambda timeout=2.0, **keys: plant_file(
        tmp_path, device.link_keys() | {"timeout": timeout}, **keys
    )
