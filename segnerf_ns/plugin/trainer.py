"""nerfstudio's trainer, with a schedule that follows the run's length and checkpoints that can be trusted."""

import io
import os
import shlex
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from nerfstudio.engine.optimizers import Optimizers
from nerfstudio.engine.trainer import Trainer
from nerfstudio.utils import comms, writer
from nerfstudio.utils.decorators import check_eval_enabled, check_main_thread
from nerfstudio.utils.misc import step_check
from nerfstudio.utils.rich_utils import CONSOLE
from torch import Tensor

from segnerf_ns.atomic import staged
from segnerf_ns.errors import InputError, exit_on_input_error, reading
from segnerf_ns.fields.training import TrainingConfig, train_step
from segnerf_ns.inference.packed import RUN_MODEL, PackedModel, write_packed
from segnerf_ns.plugin.pipeline import SegNeRFPipelineConfig
from segnerf_ns.plugin.run_config import RunConfig
from segnerf_ns.plugin.run_folder import checkpoint_path, latest_checkpoint, saved_steps
from segnerf_ns.plugin.shape_pipeline import ShapePipeline, ShapePipelineConfig


@dataclass
class SegNeRFTrainerConfig(RunConfig):
    _target: type = field(default_factory=lambda: SegNeRFTrainer)
    pipeline: ShapePipelineConfig = field(default_factory=SegNeRFPipelineConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    """The optimiser and its schedule."""
    max_minutes: float | None = None
    """End after this much training time, if the iterations have not run out first. The schedule follows."""

    def check(self, data: Path) -> None:
        self.pipeline.check(data)
        for name in ("max_minutes", "max_num_iterations"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"--{name.replace('_', '-')} {value:g}: must be more than 0")


class SegNeRFTrainer(Trainer):
    config: SegNeRFTrainerConfig
    pipeline: ShapePipeline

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
        self.config.max_num_iterations = max(0, self.total_steps - self._start_step) * (self._share_of_time() < 1)
        try:
            super().train()
        except KeyboardInterrupt:
            if self.training_state != "completed":
                advice = f" To resume, add: --timestamp {shlex.quote(self.config.timestamp)}"
                print("Interrupted." + advice * bool(latest_checkpoint(self.checkpoint_dir)))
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
        content = io.BytesIO()  # writing to a full disk, torch would hide the cause behind an error of its own
        torch.save(state | {"optimizer": self.optimizer.state_dict()}, content)
        path = checkpoint_path(self.checkpoint_dir, self.steps_done - 1)
        # Staged outside the checkpoints' folder, where a stray file would break nerfstudio's loader.
        with staged(path, beside=self.checkpoint_dir) as staging, staging.open("wb") as file:
            file.write(content.getbuffer())
            file.flush()
            os.fsync(file.fileno())  # the older checkpoint is about to go, and this one must outlast a power cut
        write_packed(self.base_dir / RUN_MODEL, PackedModel(model.network, model.classes))
        if self.config.save_only_latest_checkpoint:
            for other in set(saved_steps(self.checkpoint_dir)) - {self.steps_done - 1}:
                checkpoint_path(self.checkpoint_dir, other).unlink()

    def _load_checkpoint(self) -> None:
        path = self.config.checkpoint_to_resume()
        if path is None:
            self.pipeline.initialise()
            return
        with reading(path, "a checkpoint"):
            state = torch.load(path, map_location="cpu")
            self.pipeline.load_pipeline(state["pipeline"], state["step"])
            self.optimizer.load_state_dict(state["optimizer"])
            self._start_step, self.seconds = state["step"] + 1, state["seconds"]
        CONSOLE.print(f"Resuming at step {self._start_step} from {path}", markup=False)

    def _diverged(self) -> InputError:
        return InputError(
            f"training diverged by step {self.steps_done}. Any checkpoint in {self.checkpoint_dir} is still good: "
            "resume from it with --load-dir and a lower --training.lr"
        )
