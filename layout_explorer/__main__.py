from layout_explorer.cli.main import main

if __name__ == "__main__":
    main(prog_name="layout-explorer")
