from doubleloop.cli.main import main

main(prog_name="doubleloop")
