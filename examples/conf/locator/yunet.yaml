_target_: my_locator.YuNet
