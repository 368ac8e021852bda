import asyncio
import logging
from contextlib import closing

import pytest
from asyncua import ua
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from asyncua.crypto.permission_rules import User, UserRole
from cryptography.x509.oid import ExtendedKeyUsageOID
from live_support import drive, plant_file

import neuroctl as nc
from neuroctl.live.links.base import RefusedError
from neuroctl.live.servers.opcua import OpcUaServer
from neuroctl.workflows import live_check

PASSWORD = "correct horse"
TEMP, HEAT = {"node": "ns=2;s=temp"}, {"node": "ns=2;s=heat", "limits": [0, 100], "safe": 5}


class Plc(OpcUaServer):
    """Its heater is an Int16. It takes only signed or encrypted sessions of one user."""

    def get_user(self, _, username=None, password=None, certificate=None):
        return User(role=UserRole.User) if (username, password) == ("me", PASSWORD) else None

    async def _secure(self):
        await self.server.load_certificate(self.keys / "server.der")
        await self.server.load_private_key(self.keys / "server.pem")
        policies = ua.SecurityPolicyType
        self.server.set_security_policy(
            [policies.Basic256Sha256_Sign, policies.Basic256Sha256_SignAndEncrypt]
        )
        self.server.iserver.set_user_manager(self)

    def set(self, name, value, status=ua.StatusCodes.Good):
        self.call(self.nodes[name].write_value(ua.DataValue(value, ua.StatusCode(status))))


@pytest.fixture(scope="module")
def plc(tmp_path_factory):
    server = Plc({"heat": ua.Variant(30, ua.VariantType.Int16)}, {"temp": 40.0})
    server.keys = keys = tmp_path_factory.mktemp("keys")
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    for name in ("server", "client"):
        files = keys / f"{name}.pem", keys / f"{name}.der"
        asyncio.run(setup_self_signed_certificate(*files, f"urn:{name}", "localhost", uses, {}))
    with server:
        yield server


@pytest.fixture
def describe(plc, monkeypatch):
    monkeypatch.setenv("PLC_PASSWORD", PASSWORD)
    link = plc.link_keys() | {"user": "me", "password_env": "PLC_PASSWORD", "timeout": 5}
    link |= {"certificate": "client.der", "private_key": "client.pem"}
    link |= {"server_certificate": "server.der", "security": "encrypt"}
    return lambda heat=HEAT, **keys: plant_file(plc.keys, link | keys, temp=TEMP, heat=heat)


@pytest.mark.parametrize("security", ["sign", "encrypt"])
def test_a_secure_session_writes_the_nodes_own_type(plc, describe, tmp_path, caplog, security):
    caplog.set_level(logging.DEBUG)
    session = drive(describe(security=security), tmp_path)
    written = plc.call(plc.nodes["heat"].read_data_value()).Value
    assert (written.Value, written.VariantType) == (5, ua.VariantType.Int16)
    assert (session.failed, session.bad_samples) == (False, 0)
    assert PASSWORD not in caplog.text + (tmp_path / "log.csv").read_text() + repr(session.plant)


def test_a_wrong_password_is_refused_and_not_shown(describe, monkeypatch):
    monkeypatch.setenv("PLC_PASSWORD", "hunter2")
    shown = str(live_check(describe()))
    assert "BadUserAccessDenied" in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize("status", ["BadSensorFailure", "UncertainLastUsableValue"])
def test_bad_quality_is_a_bad_sample(plc, describe, tmp_path, status):
    events = {
        2: lambda: plc.set("temp", ua.Variant(41.0), getattr(ua.StatusCodes, status)),
        4: lambda: plc.set("temp", ua.Variant(40.0)),
    }
    assert drive(describe(), tmp_path, events).bad_samples == 2
    assert status in (tmp_path / "log.csv").read_text()


def test_a_refused_write_raises(describe):
    with closing(describe().new_link()) as link:
        link.read()
        with pytest.raises(RefusedError, match="Bad"):
            link.write("temp", 1.0)


def test_limits_that_do_not_fit_the_node_are_refused(describe, tmp_path):
    with pytest.raises(nc.InputError, match=r"signals\.heat\.limits: .* int16"):
        drive(describe(HEAT | {"limits": [0, 40000]}), tmp_path)


def test_it_connects_again_when_the_server_has_dropped_it(plc, describe, tmp_path):
    async def drop():
        for transport in list(plc.server.iserver.asyncio_transports):
            transport.abort()
        await plc.nodes["heat"].write_value(ua.Variant(0, ua.VariantType.Int16))

    session = drive(describe(), tmp_path, {3: lambda: plc.call(drop())})
    assert "Resuming from its read-back" in "".join(session.notes)
    assert (session.failed, plc.call(plc.moves())) == (False, [5])
