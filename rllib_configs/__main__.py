from rllib_configs.cli import main

main()
