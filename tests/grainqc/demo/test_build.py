from grainqc.demo.build import build_demo
from grainqc.demo.helpers import demo_logins, demo_password
from grainqc.samples.models import Lab, Sample


def test_a_demo_restored_from_a_backup_is_left_as_it_is(technician, new_sample):
    Lab.objects.update(simulated=True)  # a backup holds the database, but nothing else of the demo's folder
    sample = new_sample("my own work")
    build_demo()
    assert list(Sample.objects.all()) == [sample]
    assert demo_password() not in "".join(demo_logins())
