package inspect

import "testing"

func TestPlaceholderWWN(t *testing.T) {
	for _, wwn := range []string{"0000000000000000", "5000000000000000", "5000000000000001", "ffffffffffffffff", "60000000000000000000000000000000"} {
		r := newFixture(t)
		r.sata("sda", 1, "TS01", withWWN(wwn)...)
		equal(t, r.disk("sda").Path, "/dev/disk/by-id/ata-Tern_SSD_TS01")
		r.sata("sdb", 2, "TS02", withWWN(wwn)...)
		r.expect("sda sata empty", "sdb sata empty")
		equal(t, []string{r.disk("sdb").WWN, r.disk("sdb").Path}, []string{"", "/dev/disk/by-id/ata-Tern_SSD_TS02"})
	}
}

func TestPathNamesOneDiskAlone(t *testing.T) {
	t.Run("shared WWN", func(t *testing.T) {
		r := newFixture(t)
		r.sata("sda", 1, "TS01", withWWN("502b2a201d1c1b1a")...)
		equal(t, r.disk("sda").Path, "/dev/disk/by-id/wwn-0x502b2a201d1c1b1a")
		r.sata("sdb", 2, "TS02", withWWN("502b2a201d1c1b1a")...)
		equal(t, r.disk("sda").Path, "/dev/disk/by-id/ata-Tern_SSD_TS01")
	})
	t.Run("shared serial", func(t *testing.T) {
		r := newFixture(t)
		r.sata("sda", 1, "TS01")
		r.sata("sdb", 2, "TS01")
		equal(t, r.disk("sdb").Path, "/dev/disk/by-path/pci-0000:00:17.0-ata-2")
	})
	t.Run("filler for a serial", func(t *testing.T) {
		r := newFixture(t)
		r.sata("sda", 1, "000000000000", "by-uuid/1234", "by-diskseq/3")
		equal(t, []string{r.disk("sda").Serial, r.disk("sda").Path}, []string{"", "/dev/disk/by-path/pci-0000:00:17.0-ata-1"})
	})
	t.Run("link shared with a DVD drive", func(t *testing.T) {
		r := newFixture(t)
		r.sata("sda", 1, "")
		r.sata("sr0", 1, "DVD1")
		equal(t, r.disk("sda").Path, "")
	})
	t.Run("namespaces of one drive", func(t *testing.T) {
		r := newFixture(t)
		r.nvme(0, "ID_SERIAL_SHORT=N1", "by-id/nvme-Tern_N1", "by-id/nvme-Tern_N1_1")
		r.device("pci0000:60/0000:60:00.0/nvme/nvme0", "nvme0n2", 512*gb, "ID_SERIAL_SHORT=N1", "by-id/nvme-Tern_N1", "by-id/nvme-Tern_N1_2")
		equal(t, []string{r.disk("nvme0n1").Path, r.disk("nvme0n2").Path}, []string{"/dev/disk/by-id/nvme-Tern_N1_1", "/dev/disk/by-id/nvme-Tern_N1_2"})
	})
}

func TestModel(t *testing.T) {
	for want, props := range map[string][]string{
		"Tern SSD 870 EVO 1TB": {"ID_MODEL=Tern_SSD_870_EVO_1TB", `ID_MODEL_ENC=Tern\x20SSD\x20870\x20EVO\x201TB\x20\x20`},
		"Tern NVMe 990":        {"ID_MODEL=Tern NVMe 990"},
		"Tern SSD 870":         nil,
		"PETREL DT04ACA400":    {`ID_MODEL_ENC=PETREL\x20DT04ACA40`, "ID_SERIAL=PETREL_DT04ACA400_TS01"},
		"Tern SSD 870 EVO 2TB": {`ID_MODEL_ENC=Tern\x20SSD\x20870\x20EVO`, "ID_SERIAL=Tern_SSD_870_EVO_2TB_TS01"},
		"Tern[2J":              {`ID_MODEL_ENC=Tern\x1b[2J\x0a`},
		"":                     {"ID_MODEL=Unknown"},
	} {
		r := newFixture(t)
		r.sata("sda", 1, "TS01", props...).set("device/model=Tern SSD 870    ")
		equal(t, r.disk("sda").Model, want)
	}
}

func TestSerialIsThePrintedOne(t *testing.T) {
	r := newFixture(t)
	r.scsi("sda", 1, "", "5000cca7e1d2c3b1", "ID_SCSI_SERIAL=W4K1AAAA")
	r.scsi("sdb", 2, "", "5000cca7e1d2c3b2", "SCSI_IDENT_SERIAL=W4K1BBBB")
	r.scsi("sdc", 3, "", "5000cca7e1d2c3b3").set("device/vpd_pg80=\x00\x80\x00\x0a  W4K1CCCC")
	r.scsi("sdd", 4, "", "5000cca7e1d2c3b4")
	r.scsi("sde", 5, "", "", "ID_SCSI_SERIAL=unknown")
	var serials []string
	for _, d := range r.facts().Disks {
		serials = append(serials, d.Serial)
	}
	equal(t, serials, []string{"W4K1AAAA", "W4K1BBBB", "W4K1CCCC", "", ""})
}
