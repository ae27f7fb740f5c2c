"""nerfstudio's trainer, with a schedule that follows the run's length and checkpoints that can be trusted."""

import re
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from nerfstudio.engine.optimizers import Optimizers
from nerfstudio.engine.trainer import Trainer, TrainerConfig
from nerfstudio.utils import comms, writer
from nerfstudio.utils.decorators import check_eval_enabled, check_main_thread
from nerfstudio.utils.misc import step_check
from nerfstudio.utils.rich_utils import CONSOLE
from torch import Tensor

from segnerf_ns.atomic import staged
from segnerf_ns.errors import InputError, exit_on_input_error, reading
from segnerf_ns.fields.training import TrainingConfig, train_step
from segnerf_ns.inference.packed import RUN_MODEL, PackedModel, write_packed
from segnerf_ns.plugin.defaults import keep_private
from segnerf_ns.plugin.pipeline import SegNeRFPipeline, SegNeRFPipelineConfig

CHECKPOINT = re.compile(r"step-\d+\.ckpt")


@dataclass
class SegNeRFTrainerConfig(TrainerConfig):
    _target: type = field(default_factory=lambda: SegNeRFTrainer)
    pipeline: SegNeRFPipelineConfig = field(default_factory=SegNeRFPipelineConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    """The optimiser and its schedule."""
    max_minutes: float | None = None
    """End after this much training time, if the iterations have not run out first. The schedule follows."""

    def __setattr__(self, name: str, value: Any) -> None:
        # `ns-viewer` replaces the saved viewer settings with nerfstudio's defaults.
        replaced = name == "viewer" and "viewer" in vars(self)
        super().__setattr__(name, keep_private(value) if replaced else value)

    @exit_on_input_error()
    def save_config(self) -> None:
        """Check the data before a run folder is made, and store paths that hold from any working directory."""
        manager = self.pipeline.datamanager
        data = manager.data or manager.dataparser.data
        self.pipeline.check(data)
        self.data = manager.data = manager.dataparser.data = data.resolve()
        self.output_dir = self.output_dir.resolve()
        if self.max_minutes is not None and self.max_minutes <= 0:
            raise InputError(f"--max-minutes {self.max_minutes:g}: must be more than 0")
        if _checkpoints(self.get_checkpoint_dir()) and not (self.load_dir or self.load_checkpoint):
            raise InputError(f"{self.get_base_dir()}: a run is there; resume it with --load-dir, or change --timestamp")
        super().save_config()

    def print_to_terminal(self) -> None:
        """The settings are in config.yml; here they would push any message off the screen."""


class SegNeRFTrainer(Trainer):
    config: SegNeRFTrainerConfig
    pipeline: SegNeRFPipeline

    @exit_on_input_error()
    def setup(self, test_mode: Any = "val") -> None:
        if self.device.startswith("cuda"):
            torch.cuda.set_device(self.device)
        self.total_steps, self.seconds = self.config.max_num_iterations, 0.0
        # A viewer that waited for Ctrl+C would hang a script, or stall the other ranks.
        if self.world_size > 1 or not sys.stdout.isatty():
            self.config.viewer.quit_on_train_completion = True
        super().setup(test_mode)
        self.steps_done = self._start_step
        self.batches = self.pipeline.datamanager.batches(self._start_step, self.config.machine.seed)
        if self.world_size > 1:
            self.pipeline.distribute()

    def setup_optimizers(self) -> Optimizers:
        self.optimizer = self.config.training.make_optimizer(self.pipeline.model.network.parameters())
        return Optimizers({}, {})

    @exit_on_input_error()
    def train(self) -> None:
        # nerfstudio would run the whole count again after resuming.
        self.config.max_num_iterations = max(0, self.total_steps - self._start_step)
        try:
            super().train()
        except KeyboardInterrupt:
            if self.training_state != "completed":
                CONSOLE.print(f"Interrupted. To resume, add: --load-dir {self.checkpoint_dir}", markup=False)
                raise SystemExit(130) from None

    def train_iteration(self, step: int) -> tuple[Tensor, dict[str, Tensor], dict[str, Any]]:
        started = time.perf_counter()
        batch = next(self.batches)
        torch.manual_seed(hash((self.config.machine.seed, step, comms.get_rank())) % 2**63)
        progress = max(step / self.total_steps, self._share_of_time())
        losses = train_step(self.pipeline._model, self.optimizer, batch, self.config.training, progress)
        self.steps_done = step + 1
        self.stop_training = self.stop_training or progress >= 1
        loss = torch.stack(list(losses.values())).sum()
        if step_check(step, self.config.logging.steps_per_log) and not loss.isfinite():
            raise self._diverged()
        self.seconds += time.perf_counter() - started
        return loss, losses, {"learning_rate": self.optimizer.param_groups[0]["lr"]}

    def _share_of_time(self) -> float:
        if self.config.max_minutes is None:
            return 0.0
        seconds = torch.tensor(self.seconds)
        if self.world_size > 1:  # every rank must follow one schedule
            seconds = seconds.to(self.device)
            torch.distributed.broadcast(seconds, 0)
        return float(seconds) / (60 * self.config.max_minutes)

    @check_main_thread
    @check_eval_enabled
    def eval_iteration(self, step: int) -> None:
        last = self.steps_done == self.total_steps or self.stop_training
        if self.config.steps_per_eval_image and (last or step_check(step, self.config.steps_per_eval_image)):
            scores, picture = self.pipeline.glance(step // self.config.steps_per_eval_image)
            writer.put_dict(name="Validation", scalar_dict=scores, step=step)
            writer.put_image(name="Validation/sources, truth and prediction", image=picture, step=step)

    @check_main_thread
    def save_checkpoint(self, step: int) -> None:
        model = self.pipeline.model
        weights = model.network.state_dict()
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise self._diverged()
        state = {"step": self.steps_done - 1, "seconds": self.seconds, "pipeline": weights}
        path = self.checkpoint_dir / f"step-{self.steps_done - 1:09d}.ckpt"
        # Staged outside the checkpoints' folder, where a stray file would break nerfstudio's loader.
        with staged(path, beside=self.checkpoint_dir) as staging, staging.open("wb") as file:
            torch.save(state | {"optimizer": self.optimizer.state_dict()}, file)
        write_packed(self.base_dir / RUN_MODEL, PackedModel(model.network, model.classes))
        if self.config.save_only_latest_checkpoint:
            for older in _checkpoints(self.checkpoint_dir):
                if older != path:
                    older.unlink()

    def _load_checkpoint(self) -> None:
        path = self._checkpoint_to_resume()
        if path is None:
            self.pipeline.initialise()
            return
        with reading(path, "a checkpoint"):
            state = torch.load(path, map_location="cpu")
            self.pipeline.load_pipeline(state["pipeline"], state["step"])
            self.optimizer.load_state_dict(state["optimizer"])
            self._start_step, self.seconds = state["step"] + 1, state["seconds"]
        CONSOLE.print(f"Resuming at step {self._start_step} from {path}", markup=False)

    def _checkpoint_to_resume(self) -> Path | None:
        folder, step = self.config.load_dir, self.config.load_step
        if folder is None:
            return self.config.load_checkpoint
        if step is not None:
            return folder / f"step-{step:09d}.ckpt"
        if found := _checkpoints(folder) or _checkpoints(folder / self.config.relative_model_dir):
            return found[-1]
        raise InputError(f"{folder}: it has no checkpoint")

    def _diverged(self) -> InputError:
        return InputError(
            f"training diverged by step {self.steps_done}. Any checkpoint in {self.checkpoint_dir} is still good: "
            "resume from it with --load-dir and a lower --training.lr"
        )


def _checkpoints(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if CHECKPOINT.fullmatch(path.name))
