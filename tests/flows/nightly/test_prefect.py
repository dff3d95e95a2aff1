"""With a real server on a free port. The tests share it, and start it if it is down."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import httpx
import psutil
import pytest

from fashion_models import training
from fashion_models.folder import read_card
from flows.nightly.server import own_server
from storage import UserError
from tests.flows.nightly.shop import FASHION, WATCHED, Shop, environment, wait_for

NEVER = "0 0 29 2 *"


class Schedule:
    def __init__(self, folder):
        self.shop, self.folder, self.process = Shop(folder / "shop"), folder, None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.env = environment(PREFECT_HOME=folder / "home", PROBE=folder, PREFECT_RUNNER_POLL_FREQUENCY=1)

    def start(self, cron=NEVER, more=""):
        table = (
            f'[schedule]\ncron = "{cron}"\ntimezone = "Asia/Tokyo"\nport = {self.port}\nretry_seconds = [0.1]'
        )
        self.shop.configure(f"{table}\n{more}", image=[WATCHED])
        config = self.shop.config_file  # with its store relative to the working folder, which a run must keep
        config.write_text(config.read_text().replace(str(self.shop.store.root), "store"))
        output = self.folder / "output"
        with output.open("w") as file:
            self.process = subprocess.Popen(
                [FASHION, "schedule"], cwd=self.shop.folder, env=self.env, stdout=file, start_new_session=True
            )
        wait_for(lambda: "--watch" in output.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None
        self.run_line = next(line for line in output.read_text().splitlines() if "--watch" in line)

    def stop(self, how=signal.SIGTERM):
        children = psutil.Process(self.process.pid).children(recursive=True)
        os.killpg(self.process.pid, how)
        self.process.wait(120)
        self.process = None
        wait_for(lambda: not any(map(is_alive, children)))

    def run_by_hand(self):
        return subprocess.run(
            f"{self.run_line} --watch-interval 1", shell=True, env=self.env, timeout=300
        ).returncode

    def flow(self, **settings):
        command = [FASHION, "flow", "--json"]
        return subprocess.run(
            command, cwd=self.shop.folder, env=self.env | settings, capture_output=True, text=True
        )

    def ask(self, kind, **query):
        return httpx.post(f"{self.url}/{kind}/filter", json=query, trust_env=False, timeout=60).json()

    def last_run(self):
        """Its tasks' names with their number of tries, and its summary."""
        (summary,) = self.ask(
            "artifacts", artifacts={"type": {"any_": ["markdown"]}}, sort="CREATED_DESC", limit=1
        )
        tasks = self.ask("task_runs", flow_runs={"id": {"any_": [summary["flow_run_id"]]}})
        return {task["name"].rpartition("-")[0]: task["run_count"] for task in tasks}, summary["data"]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(scope="module")
def schedule(tmp_path_factory):
    schedule = Schedule(tmp_path_factory.mktemp("prefect"))
    yield schedule
    if schedule.process and schedule.process.poll() is None:
        schedule.stop()


@pytest.fixture
def served(schedule):
    if schedule.process is None:
        schedule.start()
    schedule.shop.add()
    schedule.shop.export()
    return schedule


@pytest.fixture(scope="module")
def webhook():
    messages = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", messages
        server.shutdown()


def test_the_printed_line_refreshes_the_store_through_a_passing_fault(served):
    (served.folder / "fail").touch()
    assert "deployment run extract-features/extract-features --watch" in served.run_line
    assert served.run_by_hand() == 0
    assert len(served.shop.table("items")) == len(served.shop.items)
    wait_for(lambda: "tidy" in served.last_run()[0])
    tries, summary = served.last_run()
    assert (tries["read-export"], tries["embed-images"], tries["embed-texts"], tries["compute-prices"]) == (
        1,
        2,
        1,
        1,
    )
    assert served.shop.store.current_id() in summary


def test_a_broken_export_fails_the_run_is_not_retried_and_is_told_of(served, webhook):
    url, messages = webhook
    example = Path(__file__).parents[3] / "examples" / "notify_on_failure.py"
    subprocess.run(
        [sys.executable, example, url], env=served.env | {"PREFECT_API_URL": served.url}, check=True
    )
    before = served.shop.store.current_id()
    (served.shop.folder / "products.csv").unlink()
    assert served.run_by_hand() != 0
    assert served.shop.store.current_id() == before
    assert wait_for(lambda: served.last_run()[0]) == {"read-export": 1}
    assert "products.csv does not exist" in served.last_run()[1]
    assert "products.csv does not exist" in wait_for(lambda: messages)[0]["text"]


def test_the_flow_command_uses_the_server_that_is_named_and_shows_no_traceback(served):
    (served.shop.folder / "orders.csv").unlink()
    result = served.flow(PREFECT_API_URL=served.url)
    assert result.returncode == 1
    assert "orders.csv does not exist" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert "orders.csv does not exist" in served.last_run()[1]


def test_the_server_is_private_and_sends_no_telemetry(served):
    family = psutil.Process(served.process.pid).children(recursive=True)
    sockets = [connection for process in family for connection in process.net_connections()]
    assert {connection.laddr.ip for connection in sockets if connection.status == "LISTEN"} == {"127.0.0.1"}
    answer = httpx.get(
        f"{served.url}/admin/settings", headers={"Origin": "https://a.example"}, trust_env=False
    )
    assert "access-control-allow-origin" not in answer.headers
    assert answer.json()["server"]["analytics_enabled"] is False
    with pytest.raises(UserError, match="set PREFECT_API_URL"), own_server(served.port):
        pass


def test_after_a_kill_and_a_restart_the_schedule_itself_completes_a_run(served):
    for old in served.folder.glob("busy-*"):
        old.unlink()
    (served.folder / "hold").touch()
    (deployment,) = served.ask("deployments")
    killed = httpx.post(
        f"{served.url}/deployments/{deployment['id']}/create_flow_run", json={}, trust_env=False
    )
    wait_for(lambda: list(served.folder.glob("busy-*")))
    served.stop(signal.SIGKILL)
    (served.folder / "hold").unlink()

    served.start(cron="* * * * * */15")
    completed = {"state": {"type": {"any_": ["COMPLETED"]}}}
    wait_for(lambda: any(run["auto_scheduled"] for run in served.ask("flow_runs", flow_runs=completed)))
    assert len(served.shop.table("items")) == len(served.shop.items)
    assert (
        served.ask("flow_runs", flow_runs={"id": {"any_": [killed.json()["id"]]}})[0]["state_type"]
        == "CRASHED"
    )
    (rule,) = served.ask("deployments")[0]["schedules"]
    assert (rule["active"], rule["schedule"]["timezone"]) == (True, "Asia/Tokyo")
    served.stop()


def test_the_flow_runs_on_the_embedded_server(schedule):
    if schedule.process:
        schedule.stop()
    schedule.shop.configure()
    schedule.shop.add()
    schedule.shop.export()
    result = schedule.flow()
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["snapshot"] == schedule.shop.store.current_id()
    assert len(schedule.shop.table("items")) == len(schedule.shop.items)


def test_a_second_flow_retrains_weekly_and_renews_the_export(schedule, monkeypatch):
    shop = schedule.shop

    def sell(days):
        for number in range(10 * len(days)):
            shop.order(
                days[number // 10], f"i{2 * (number % 7)}", f"i{2 * (number % 7) + 1}", f"i{14 + number % 5}"
            )
        shop.night()

    if schedule.process:
        schedule.stop()
    shop.configure(image=[WATCHED])
    monkeypatch.setenv("PROBE", str(schedule.folder))
    sell(range(5, 15))
    training.train("co-occurrence", shop.store.snapshot()).save(shop.folder / "live")
    sell(range(15, 25))
    schedule.start(more='[export]\nmodel = "live"\nout = "all.csv"\n[retrain]\nmin_outfits = 5')
    crons = {
        found["name"]: found["schedules"][0]["schedule"]["cron"] for found in schedule.ask("deployments")
    }
    assert crons["retrain-models"] == "30 3 * * 0"
    schedule.run_line = schedule.run_line.replace("extract-features", "retrain-models")
    assert schedule.run_by_hand() == 0
    assert "live is replaced" in schedule.last_run()[1]
    assert read_card(shop.folder / "live").refit and (shop.folder / "all.csv").exists()
    schedule.stop()
