"""Bank tumour growth studies, and classify each treated tumour against historical controls.

    bank = controlbank.open_bank("bank.duckdb")
    controlbank.import_files(bank, "study.csv", tumour_model="CT26", day_zero="implant")
    print(controlbank.classify(bank, "Study 1").efficacy)

`__init__.pyi` lists the API. Its names load on first use, so that the command line starts quickly.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
