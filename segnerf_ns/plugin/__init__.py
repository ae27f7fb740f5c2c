"""The only code that knows nerfstudio's trainer, datamanager, viewer and exporter."""
