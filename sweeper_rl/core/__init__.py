"""What every layer shares: frames, scenes, floors, the drive model and the kernel decorator."""
