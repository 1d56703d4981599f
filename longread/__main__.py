from longread.cli.main import run

run()
