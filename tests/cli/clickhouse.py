"""Runs Debian's ClickHouse on loopback, as the shards of the cluster "test"."""

import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

PASSWORD = "s3cr3t; 'word'"
SERVER = shutil.which("clickhouse-server") or "/usr/sbin/clickhouse-server"

CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
  <path>{home}/data/</path><tmp_path>{home}/tmp/</tmp_path>
  <users_config>users.xml</users_config><default_profile>default</default_profile>
  <mark_cache_size>5368709120</mark_cache_size><timezone>{zone}</timezone>
  <remote_servers><test>{shards}</test></remote_servers>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
USER = """<{0}><password>{1}</password><networks><ip>127.0.0.1</ip></networks>
  <profile>{0}</profile><quota>default</quota></{0}>"""
USERS = f"""<yandex>
  <profiles><default/><reader><readonly>2</readonly></reader>
    <limited><max_rows_to_group_by>1</max_rows_to_group_by><max_block_size>1</max_block_size>
      <group_by_overflow_mode>any</group_by_overflow_mode></limited></profiles>
  <quotas><default/></quotas>
  <users>{USER.format("default", "")}{USER.format("reader", PASSWORD)}
    {USER.format("limited", "")}</users>
</yandex>"""


def free_ports(count: int) -> list[int]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


class Shard:
    def __init__(self, home: Path, http: int, tcp: int, all_tcp: list[int], zone: str) -> None:
        self.home, self.url = home, f"http://127.0.0.1:{http}"
        home.mkdir(parents=True)
        (home / "users.xml").write_text(USERS)
        (home / "config.xml").write_text(CONFIG.format(
            http=http, tcp=tcp, home=home, zone=zone, shards="".join(map(SHARD.format, all_tcp))))

    def start(self) -> None:
        with open(self.home / "log", "a") as log:
            self.process = subprocess.Popen([SERVER, "--config-file=config.xml"], cwd=self.home,
                                            stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.ask("SELECT 1")
                return
            except OSError:
                time.sleep(0.05)
        self.stop()
        raise RuntimeError((self.home / "log").read_text())

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, sql: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(self.url, sql.encode(), timeout=900) as reply:
                return str(reply.read().decode(errors="surrogateescape").strip())
        except urllib.error.HTTPError as error:
            raise RuntimeError(error.read().decode(errors="replace")) from None


def make_shards(home: Path) -> list[Shard]:
    """Two, not yet started. Their time zone is not UTC, which must not matter."""
    ports = free_ports(4)
    return [Shard(home / f"shard{number}", ports[number], ports[2 + number], ports[2:],
                  "Asia/Kolkata") for number in range(2)]
