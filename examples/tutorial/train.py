"""A small training run with one planted problem. See docs/tutorial.md."""
import time

import torch
from torch.utils.data import DataLoader, Dataset

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WIDTH = 8192 if DEVICE == "cuda" else 32
Sample = tuple[torch.Tensor, int]


class Pictures(Dataset[Sample]):
    def __len__(self) -> int:
        return 32000

    def __getitem__(self, index: int) -> Sample:
        time.sleep(0.002)  # stands for reading and decoding a file
        return torch.rand(256), index % 10


def main() -> None:
    hidden = [torch.nn.Linear(WIDTH, WIDTH) for _ in range(4)]
    model = torch.nn.Sequential(torch.nn.Linear(256, WIDTH), *hidden, torch.nn.Linear(WIDTH, 10))
    model.to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    loader = DataLoader(Pictures(), batch_size=64, num_workers=0)
    for pictures, labels in loader:
        loss = torch.nn.functional.cross_entropy(model(pictures.to(DEVICE)), labels.to(DEVICE))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


if __name__ == "__main__":
    main()
