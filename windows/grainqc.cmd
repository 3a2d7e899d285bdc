@echo off
rem Runs any GrainQC command with a supported Python, as in: grainqc backup lab.backup
setlocal
set "PYTHON="
rem `py` alone takes the newest Python, which may be too new.
for %%v in (3.14 3.13 3.12 3.11) do call :try py -%%v-64
call :try python
if defined PYTHON goto run
echo GrainQC needs Python 3.11 to 3.14. Install one from https://www.python.org/downloads/windows/ and start again.
exit /b 1

:run
%PYTHON% "%~dp0..\run.py" %*
exit /b %errorlevel%

:try
if defined PYTHON exit /b
%* --version >nul 2>&1
if not errorlevel 1 set "PYTHON=%*"
exit /b
