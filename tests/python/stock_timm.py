"""A script that knows nothing of samebits: timm's vision transformer, with stochastic depth."""

import sys

import timm
import torch

device, folder = sys.argv[1:]
torch.manual_seed(0)
with torch.device(device):
    rates = {"drop_path_rate": 0.5, "attn_drop_rate": 0.1, "proj_drop_rate": 0.1}
    size = {"img_size": 64, "embed_dim": 48, "depth": 3, "num_classes": 10}
    model = timm.create_model("vit_tiny_patch16_224", **rates, **size, patch_drop_rate=0.25)
    images, labels = torch.randn(8, 3, 64, 64), torch.randint(10, (8,))
drawn = [each.detach().cpu().clone() for each in (images, labels, *model.parameters())]

for module in model.modules():
    if isinstance(module, timm.layers.DropPath):
        module.register_forward_hook(lambda _, x, y: drawn.append(y.flatten(1).any(1).cpu()))

optimizer, losses = torch.optim.SGD(model.parameters(), 0.02), []
for _ in range(5):
    loss = torch.nn.functional.cross_entropy(model(images), labels, label_smoothing=0.1)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
torch.save((drawn, torch.tensor(losses)), f"{folder}/results.pt")
