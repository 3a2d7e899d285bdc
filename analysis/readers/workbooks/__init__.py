"""Read one sheet of an XLSX, XLS or ODS workbook as a spreadsheet shows it.

Calamine reads the values. It reports no formats, formulas or hidden rows, so a module per format adds those.
"""
