"""What a real server writes to its store, and what it makes of a bad record there."""

import numpy as np

import phasescope as ps
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store
from wire import Client, request

LINK = "network=diagonal&n_eff=21&seeds=2"


async def test_runs_on_an_upload_are_shown_to_their_page_alone(server):
    content = "\n".join(str(rank**-1.3) for rank in range(1, 41)).encode()
    owner, other = [await Client.open(server.url, LINK) for _ in range(2)]
    await owner.upload("spectrum", content)
    await owner.simulate()
    assert await owner.wait_for_job() == "Finished 2 of 2 runs."
    assert "from 2 seeds" in (await owner.ask({"kind": "refresh"})).text("for-stored_here")
    assert "No run is stored" in (await other.upload("spectrum", content)).text("for-stored_here")
    assert not [key for key, _ in Store(server.cache).index(shipped=False) if key.get("spectrum")]
    owner.close(), other.close()


async def test_a_record_without_a_gap_spoils_only_itself(server):
    key = Training(ps.Problem("diagonal", 43), 21, 0.1).key()
    bad = {"risk": np.array(0.5), "eigenvalues": np.zeros(43, "f4")}
    good = bad | {"gap": np.array(0.0)}
    Store(server.cache).save_many(key, {0: good, 1: bad, 2: good})
    client = await Client.open(server.url, LINK + "&d=43")
    assert (client.message, request(server.url + "health").status) == ("", 200)
    assert "from 2 seeds" in client.text("for-stored_here")
    client.close()
    Store(server.cache).remove(key)
