"""A script that knows nothing of samebits: the sampling loop of Ho, Jain and Abbeel (2020)."""

import sys

import torch
from torch import nn

device, folder = sys.argv[1:]
torch.manual_seed(0)
with torch.device(device):
    model = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.SiLU(), nn.Conv2d(8, 3, 3, padding=1))
betas = torch.linspace(1e-4, 0.2, 20)
kept = (1 - betas).cumprod(0)

generator = torch.Generator(device).manual_seed(1)
x = torch.randn(2, 3, 16, 16, generator=generator, device=device)
drawn = [each.detach().cpu() for each in (x, *model.parameters())]
x = x.to(memory_format=torch.channels_last)
with torch.inference_mode():
    for t in reversed(range(20)):
        noise = torch.randn_like(x)
        mean = (x - betas[t] / (1 - kept[t]).sqrt() * model(x)) / (1 - betas[t]).sqrt()
        x = mean + betas[t].sqrt() * noise if t else mean
        drawn.append(noise.cpu())
torch.save((drawn, x.cpu()), f"{folder}/results.pt")
