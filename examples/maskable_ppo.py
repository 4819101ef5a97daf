"""Train sb3-contrib's MaskablePPO against rtcfr on Leduc, then enter it in a round robin.

pip install sb3-contrib
python examples/maskable_ppo.py [STEPS]
"""

import sys

import torch
from sb3_contrib import MaskablePPO

import arena

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
torch.set_num_threads(1)

game = arena.load_game("leduc_poker")
rtcfr = arena.train("rtcfr", game)
env = arena.gym_env(game, rtcfr, seat=None)
model = MaskablePPO("MlpPolicy", env, batch_size=256, ent_coef=0.05, seed=0, device="cpu")
model.learn(steps)

logits = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
ppo = arena.as_entrant(logits, output="logits")

results = arena.round_robin(game, {"ppo": ppo, "rtcfr": rtcfr, "random": "random"})
print(results.leaderboard()[["agent", "mean_return", "exploitability", "exploitability_method"]])
